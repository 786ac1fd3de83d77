package ui

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnyBrandColorKeepsTextReadable(t *testing.T) {
	require.InDelta(t, 4.54, contrast(white, rgb{0x76, 0x76, 0x76}), 0.01)
	rapid.Check(t, func(t *rapid.T) {
		css, ok := BrandStyles(fmt.Sprintf("%x", rapid.SliceOfN(rapid.Byte(), 3, 3).Draw(t, "color")))
		require.True(t, ok)
		var button, label, light, dark []byte
		_, err := fmt.Sscanf(css, ":root { --brand: #%x; --on-brand: #%x; --accent: light-dark(#%x, #%x); }", &button, &label, &light, &dark)
		require.NoError(t, err)
		for _, pair := range [][2]rgb{
			{rgb(label), rgb(button)}, {rgb(label), rgb(button).mix(black, hoverShade)},
			{rgb(light), white}, {rgb(light), lightGround.mix(rgb(light), softTint)},
			{rgb(dark), {0x0e, 0x10, 0x16}}, {rgb(dark), darkGround.mix(rgb(dark), softTint)},
		} {
			require.GreaterOrEqual(t, contrast(pair[0], pair[1]), 4.5, css)
		}
	})
}
