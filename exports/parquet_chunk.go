package exports

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"peerlens/query"
)

// chunk is one column of the open row group.
type chunk struct {
	pages               []byte
	uncompressed, nulls int64
	// dictionary numbers a label's values, and entries holds them in that order.
	dictionary map[string]int32
	entries    []byte
	// least and most bound a column of times or integers, once ranged is set.
	least, most int64
	ranged      bool
}

// pager is the memory in which pages are put together.
type pager struct {
	// present is 1 for each row that has a value, and values holds those.
	present, values  []byte
	body, compressed []byte
	keys, keyOf      []int32
	spare            textBuffer
	// micros says that times are written in microseconds.
	micros bool
	times  []int64
}

// entryOverhead is about what a dictionary's map takes for an entry.
const entryOverhead = 48

func (c *chunk) memory() int64 {
	return int64(len(c.pages) + 2*len(c.entries) + entryOverhead*len(c.dictionary))
}

// add appends the block's rows as a page.
func (c *chunk) add(p *pager, col *column, b *query.Block) (err error) {
	p.present, p.values = slices.Grow(p.present[:0], b.Len())[:b.Len()], p.values[:0]
	clear(p.present)
	encoding := format.Plain
	switch col.kind {
	case timeKind:
		c.addIntegers(p, p.inUnit(b.Times(col.source)), nil)
	case integerKind:
		values, absent := b.Integers(col.source)
		c.addIntegers(p, values, absent)
	case floatKind:
		p.addFloats(b.Floats(col.source))
	case textKind, objectKind:
		if texts := col.texts(b, &p.spare); texts.Keys == nil {
			p.addTexts(texts, col.absent())
		} else if encoding, err = format.RLEDictionary, c.addLabels(p, texts); err != nil {
			return err
		}
	}
	nulls := int64(bytes.Count(p.present, []byte{0}))
	c.nulls += nulls
	levels, err := (&rle.Encoding{BitWidth: 1}).EncodeLevels(p.compressed, p.present)
	if err != nil {
		return err
	}
	p.body = append(append(binary.LittleEndian.AppendUint32(p.body[:0], uint32(len(levels))), levels...), p.values...)
	c.pages, err = c.appendPage(c.pages, p, p.body, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(b.Len()), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: nulls},
	})})
	return err
}

func (p *pager) inUnit(milliseconds []int64) []int64 {
	if !p.micros {
		return milliseconds
	}
	p.times = p.times[:0]
	for _, ms := range milliseconds {
		p.times = append(p.times, ms*1000)
	}
	return p.times
}

func (c *chunk) addIntegers(p *pager, values []int64, absent []uint8) {
	out := p.values
	for row, n := range values {
		if absent != nil && absent[row] != 0 {
			continue
		}
		if !c.ranged {
			c.least, c.most, c.ranged = n, n, true
		}
		c.least, c.most = min(c.least, n), max(c.most, n)
		p.present[row], out = 1, binary.LittleEndian.AppendUint64(out, uint64(n))
	}
	p.values = out
}

func (p *pager) addFloats(values []float64, absent []uint8) {
	for row, n := range values {
		if absent[row] == 0 {
			p.present[row], p.values = 1, binary.LittleEndian.AppendUint64(p.values, math.Float64bits(n))
		}
	}
}

func (p *pager) addTexts(texts query.Texts, absent []byte) {
	out := p.values
	for row := range texts.Spans {
		value := texts.Value(row)
		if len(value) == 0 {
			value = absent
		}
		if len(value) > 0 {
			p.present[row], out = 1, appendPlain(out, value)
		}
	}
	p.values = out
}

func appendPlain(out, text []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(out, uint32(len(text))), text...)
}

// addLabels enters a value in the dictionary only when a row has it, so the file holds nothing but its rows.
func (c *chunk) addLabels(p *pager, texts query.Texts) (err error) {
	const unseen, null = -2, -1
	if c.dictionary == nil {
		c.dictionary = map[string]int32{}
	}
	keyOf, keys, present := p.keyOf[:0], p.keys[:0], p.present
	for _, span := range texts.Spans {
		if keyOf = append(keyOf, unseen); span.Start == span.End {
			keyOf[len(keyOf)-1] = null
		}
	}
	for row, own := range texts.Keys {
		if keyOf[own] == unseen {
			keyOf[own] = c.enter(texts.Value(int(own)))
		}
		if key := keyOf[own]; key != null {
			present[row], keys = 1, append(keys, key)
		}
	}
	p.keyOf, p.keys = keyOf, keys
	width := max(1, bits.Len(uint(max(1, len(c.dictionary))-1)))
	p.body, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(p.body, keys)
	p.values = append(append(p.values, byte(width)), p.body...)
	return err
}

func (c *chunk) enter(value []byte) int32 {
	key, known := c.dictionary[string(value)]
	if !known {
		key = int32(len(c.dictionary))
		c.dictionary[string(value)], c.entries = key, appendPlain(c.entries, value)
	}
	return key
}

func (c *chunk) dictionaryPage(p *pager) ([]byte, error) {
	return c.appendPage(nil, p, c.entries, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{
		NumValues: int32(len(c.dictionary)), Encoding: format.Plain,
	})})
}

// appendPage compresses body, and appends it to out under its header.
func (c *chunk) appendPage(out []byte, p *pager, body []byte, header format.PageHeader) ([]byte, error) {
	p.compressed = s2.EncodeSnappy(p.compressed[:cap(p.compressed)], body)
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(p.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(p.compressed))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	c.uncompressed += int64(len(head) + len(body))
	return append(append(out, head...), p.compressed...), err
}

// statistics let a reader skip row groups, above all by time.
func (c *chunk) statistics() format.Statistics {
	s := format.Statistics{NullCount: c.nulls}
	if c.ranged {
		s.MinValue, s.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(c.least)), binary.LittleEndian.AppendUint64(nil, uint64(c.most))
	}
	return s
}
