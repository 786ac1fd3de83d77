package ui

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMoneyFollowsTheCurrencysMinorUnit(t *testing.T) {
	assert.Equal(t, "€1,234.50", Money("EUR").Full(123450))
	assert.Equal(t, "−€0.42", Money("EUR").Full(-42))
	assert.Equal(t, "¥1,234", Money("JPY").Full(1234))
	assert.Equal(t, "KWD\u00a01.234", Money("KWD").Full(1234))
	assert.Equal(t, "£1.5M", Money("GBP").Short(150_000_000))
	assert.Equal(t, "1,234", Money("").Full(1234))
}

func TestChange(t *testing.T) {
	assert.Equal(t, Change{"↑ 25.0%", Good}, Count.Change(new(125.0), new(100.0), false))
	assert.Equal(t, Change{"↓ 50.0%", Good}, Milliseconds.Change(new(50.0), new(100.0), true))
	assert.Equal(t, Change{"↑ 2.0 pt", Bad}, Rate.Change(new(0.02), new(0.0), true))
	assert.Equal(t, Change{"No change", Neutral}, Count.Change(new(7.0), new(7.0), false))
	assert.Zero(t, Count.Change(new(7.0), new(0.0), false), "growth from nothing has no percentage")
	assert.Zero(t, Rate.Change(new(0.5), nil, false))
}
