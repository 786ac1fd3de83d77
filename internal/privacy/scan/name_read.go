package scan

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Owner is what a field, or the members of an object, describe.
type Owner uint8

// The owners.
const (
	NoOwner Owner = iota
	Person
	Thing
	// Place is a thing whose address is public, such as a hotel.
	Place
)

// Name is what a field's name says about the field.
type Name struct {
	// Kind is the personal data that the field holds, if the name says so.
	Kind Kind
	// IfPerson is the personal data that it holds if it describes a person, as a bare "name" may.
	IfPerson Kind
	// Holds is the personal data in the name itself, as when a map is keyed by e-mail address.
	Holds Kind
	// IsPerson marks a field such as "guest", whose value may be the person's name.
	IsPerson bool
	Owner    Owner
	Hint     Hint
}

func readName(key string) Name {
	words := splitWords(key)
	if len(words) == 0 {
		return Name{}
	}
	name := Name{Owner: ownerOf(words), Hint: hintOf(words), IsPerson: lookup(personWords, words[len(words)-1])}
	name.Kind = personalKind(words)
	if name.Kind == Address && name.Owner == Place && !slices.ContainsFunc(words, isPersonWord) {
		name.Kind = ""
	}
	if kind := ambiguousKind(words); name.Kind == "" && kind != "" {
		if name.Owner == Person || name.Owner == NoOwner && words[0] == "имя" {
			name.Kind = kind
		} else if len(words) == 1 || words[0] == "display" {
			name.IfPerson = kind
		}
	}
	return name
}

// splitWords splits snake_case, camelCase and the like into words in lower case, without digits.
func splitWords(key string) []string {
	var words []string
	for run := range strings.FieldsFuncSeq(key, func(r rune) bool { return !unicode.IsLetter(r) }) {
		letters, start := []rune(run), 0
		for i := 1; i < len(letters); i++ {
			before, r := letters[i-1], letters[i]
			endsAcronym := i-start > 1 && i+2 < len(letters) && unicode.IsLower(letters[i+1])
			if unicode.IsUpper(r) && (unicode.IsLower(before) || endsAcronym) || isHan(r) != isHan(before) {
				words, start = appendWord(words, string(letters[start:i])), i
			}
		}
		words = appendWord(words, string(letters[start:]))
	}
	return words
}

// appendWord also takes apart words that were run together, such as customeremail.
func appendWord(words []string, word string) []string {
	word = strings.ToLower(word)
	for i := 3; i < min(len(word)-1, 12) && personalWords[word] == ""; i++ {
		if head, tail := word[:i], word[i:]; (personWords[head] || personalContexts[head]) && (personalWords[tail] != "" || tail == "name") {
			return append(words, head, tail)
		}
	}
	return append(words, word)
}

// lookup finds a word or its singular.
func lookup[T comparable](table map[string]T, word string) T {
	var missing T
	for _, ending := range []string{"", "s", "es"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && table[stem] != missing {
			return table[stem]
		}
	}
	return missing
}

func isPersonWord(word string) bool {
	return lookup(personWords, word) || lookup(personalContexts, word)
}

func containsAny(word string, parts []string) bool {
	return word[0] >= utf8.RuneSelf && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(word, part) })
}

// ownerOf goes by the last word that tells: hotel_guest is a person, and guest_room a thing.
func ownerOf(words []string) Owner {
	for _, word := range slices.Backward(words) {
		if isPersonWord(word) {
			return Person
		}
		if lookup(placeWords, word) || containsAny(word, chinesePlaces) {
			return Place
		}
		if lookup(thingWords, word) || containsAny(word, chineseThings) {
			return Thing
		}
	}
	return NoOwner
}

func personalKind(words []string) Kind {
	last := words[len(words)-1]
	if questionWords[words[0]] || containsAny(last, chineseDescriptors) {
		return ""
	}
	for i := range words {
		for end := min(i+3, len(words)); end > i; end-- {
			kind := wordKind(strings.Join(words[i:end], ""))
			// An address_id points to an address, but a passport_id is the passport's number.
			described := end < len(words) && (lookup(descriptorWords, last) || last == "id" && (kind == Address || kind == Email))
			if kind != "" && !described {
				return kind
			}
		}
	}
	return ""
}

func wordKind(word string) Kind {
	if kind := lookup(personalWords, word); kind != "" {
		return kind
	}
	for _, entry := range chineseWords {
		if containsAny(word, entry.words) {
			return entry.kind
		}
	}
	return ""
}

func ambiguousKind(words []string) Kind {
	if words[0] == "имя" { // Russian puts the noun first, and has another word for the name of a thing
		return PersonName
	}
	if len(words) > 2 && words[0] == "name" && words[1] == "of" {
		return PersonName
	}
	return lookup(ambiguousWords, words[len(words)-1])
}

func hintOf(words []string) Hint {
	last := words[len(words)-1]
	before := words[max(0, len(words)-2)]
	numbered := last == "no" || last == "nr" || last == "num" || last == "number"
	switch {
	case lookup(versionWords, last), versionWords[before]:
		return HintVersion
	case lookup(phoneWords, last), numbered && phoneWords[before]:
		return HintPhone
	case lookup(cardWords, last), numbered && cardWords[before]:
		return HintCard
	case lookup(idWords, last), containsAny(last, chineseIDs):
		return HintID
	}
	return NoHint
}

// LooksLikePerson reports whether s is written as a person's full name is: two or three
// capitalised words, or a Chinese family name with one or two more characters.
func LooksLikePerson(s string) bool {
	if first, _ := utf8.DecodeRuneInString(s); isHan(first) {
		length := utf8.RuneCountInString(s)
		return length >= 2 && length <= 3 && strings.ContainsRune(surnames, first)
	}
	count := 0
	for word := range strings.FieldsSeq(s) {
		first, _ := utf8.DecodeRuneInString(word)
		odd := strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("-'’.,", r) })
		if count++; count > 3 || odd || !unicode.IsUpper(first) || ownerOf([]string{strings.ToLower(word)}) >= Thing {
			return false
		}
	}
	return count >= 2
}
