package ui

import (
	"cmp"
	"context"
)

// The product's own name and colour, which a Brand replaces.
const (
	DefaultName  = "Peerlens"
	DefaultColor = "#4f46e5"
)

// Brand is the platform's name, and the paths of its logo and stylesheet. Each may be empty.
type Brand struct{ Name, Logo, Styles string }

type brandKey struct{}

// WithBrand dresses the pages that are rendered under the context. find is called only if there is such a page.
func WithBrand(ctx context.Context, find func() Brand) context.Context {
	return context.WithValue(ctx, brandKey{}, find)
}

// BrandOf returns the context's brand, with the product's own name and logo where it has none.
func BrandOf(ctx context.Context) (b Brand) {
	if find, ok := ctx.Value(brandKey{}).(func() Brand); ok {
		b = find()
	}
	b.Name, b.Logo = cmp.Or(b.Name, DefaultName), cmp.Or(b.Logo, logo.Path)
	return b
}
