package ui

import (
	"encoding/hex"
	"fmt"
	"math"
)

// rgb is an sRGB colour.
type rgb [3]uint8

var (
	black, white = rgb{}, rgb{255, 255, 255}
	// Of the backgrounds in 00_tokens.css, these (--sunken) are the hardest to read on.
	lightGround, darkGround = rgb{0xf1, 0xf3, 0xf7}, rgb{0x20, 0x24, 0x2f}
)

const (
	// readable is a little over the contrast of 4.5 that WCAG asks of text.
	readable = 4.6
	// softTint is the share of the accent in --accent-soft, and hoverShade that of black in a button under the pointer.
	softTint, hoverShade = 0.11, 0.14
)

// BrandStyles returns the stylesheet for a colour given as six hexadecimal digits. Each use of the colour gets
// the nearest shade of it that keeps text readable.
func BrandStyles(digits string) (css string, ok bool) {
	channels, err := hex.DecodeString(digits)
	if err != nil || len(channels) != len(rgb{}) {
		return "", false
	}
	color := rgb(channels)
	button, label := color, black
	if contrast(white, color) >= readable || contrast(black, color.mix(black, hoverShade)) < readable {
		button, label = color.shade(black, func(rgb) rgb { return white }), white
	}
	light := color.shade(black, func(c rgb) rgb { return lightGround.mix(c, softTint) })
	dark := color.shade(white, func(c rgb) rgb { return darkGround.mix(c, softTint) })
	return fmt.Sprintf(":root { --brand: #%x; --on-brand: #%x; --accent: light-dark(#%x, #%x); }\n", button, label, light, dark), true
}

// shade moves c toward a colour until it is readable against what it would then be paired with.
func (c rgb) shade(toward rgb, against func(rgb) rgb) rgb {
	for percent := range 100 {
		if shade := c.mix(toward, float64(percent)/100); contrast(shade, against(shade)) >= readable {
			return shade
		}
	}
	return toward
}

func (c rgb) mix(other rgb, share float64) rgb {
	for i := range c {
		c[i] = uint8(math.Round(float64(c[i])*(1-share) + float64(other[i])*share))
	}
	return c
}

// contrast is WCAG's ratio, from 1 to 21.
func contrast(a, b rgb) float64 {
	x, y := a.luminance()+0.05, b.luminance()+0.05
	return max(x, y) / min(x, y)
}

func (c rgb) luminance() (sum float64) {
	for i, weight := range [3]float64{0.2126, 0.7152, 0.0722} {
		if v := float64(c[i]) / 255; v <= 0.04045 {
			sum += weight * v / 12.92
		} else {
			sum += weight * math.Pow((v+0.055)/1.055, 2.4)
		}
	}
	return sum
}
