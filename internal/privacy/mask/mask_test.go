package mask_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"peerlens/internal/privacy/mask"
)

func TestKeep(t *testing.T) {
	assert.Equal(t, "Ив****", mask.KeepFirst("Иванов", 2))
	assert.Equal(t, "**丰", mask.KeepLast("张三丰", 1))
	assert.Equal(t, "138*****000", mask.Middle("13800138000", 0))
	assert.Equal(t, "a****f", mask.Middle("abcdef", 1))
}

func TestShortValuesAreHiddenWhole(t *testing.T) {
	assert.Equal(t, "****", mask.KeepLast("1234", 4))
	assert.Equal(t, "**", mask.Middle("张三", 0))
	assert.Equal(t, "***", mask.Middle("abc", math.MaxInt))
}

func TestMonth(t *testing.T) {
	for _, date := range []string{"1990-05-17", "1990-05-31T23:00:00-08:00", "1990/5/17 10:00", "17.05.1990", "19900517", "1990年5月17日", "642902400", "642902400000"} {
		assert.Equal(t, "1990-05-01", mask.Month(date), date)
	}
	assert.Equal(t, "******", mask.Month("17 May"))
}
