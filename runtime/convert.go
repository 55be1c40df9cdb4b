package runtime

import (
	"fmt"
	"slices"

	"github.com/kgen/kgen/runtime/internal/fault"
	"github.com/kgen/kgen/runtime/internal/op"
	"github.com/kgen/kgen/runtime/internal/sparse"
	"github.com/kgen/kgen/runtime/internal/view"
)

// Convert copies src to dst, which has the same shape and any strides, and may not
// overlap it. It rounds to nearest even; to or from a narrow dtype it goes by way of float32.
func Convert[O, T Float](dst Tensor[O], src Tensor[T], opts ...Option) error {
	return MixedConvert(dst, src, opts...)
}

// MixedConvert is [Convert] that also quantizes and dequantizes.
//
// The last axis of a [Quantized] tensor has the bytes for the other's values. A value that has no
// code, since it is not finite or too large for the type of its scale, is [ErrLimit].
func MixedConvert[O, T Stored](dst Tensor[O], src Tensor[T], opts ...Option) error {
	return forward(op.Convert, nil).run(&operands{op.Out: dst.view(), op.X: src.view()}, opts)
}

// Project moves edge values, [E] or [E,H] or [E,H,D], from one pattern to another of
// the same shape. Each edge of to gets the sum of the edges of from that have its
// full coordinates, or 0 if there is none. Between equal lists of edges, Project is a
// copy. The matching is cached in to, for the last pattern that came as from.
func Project[O, T Float](dst Tensor[O], to *Pattern, src Tensor[T], from *Pattern, opts ...Option) error {
	matrix, err := projection(dst.view(), to, src.view(), from)
	if err != nil {
		return fmt.Errorf("project: %w", err)
	}
	c := forward(op.Convert, nil)
	if c.Projecting = true; matrix != nil {
		c.Kind, c.Pattern = op.SpMM, matrix
	}
	for _, v := range [...]*view.View{dst.view(), src.view()} {
		if v.Rank == 1 {
			v.Insert(1, 1, v.Type.Size())
		}
	}
	return c.run(&operands{op.Out: dst.view(), op.X: src.view()}, opts)
}

func projection(dst *view.View, to *Pattern, src *view.View, from *Pattern) (*sparse.Pattern, error) {
	target, err := valuesOf("dst", dst, to)
	if err != nil {
		return nil, err
	}
	source, err := valuesOf("src", src, from)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(dst.Shape[1:dst.Rank], src.Shape[1:src.Rank]) {
		return nil, fault.New(ErrShape, "dst has shape %v, but src has shape %v", dst.Sizes(), src.Sizes())
	}
	return target.Projection(source)
}

// valuesOf checks that v holds edge values of p.
func valuesOf(name string, v *view.View, p *Pattern) (*sparse.Pattern, error) {
	core, err := p.unrolled()
	switch {
	case err != nil:
		return nil, err
	case v.Err != nil:
		return nil, fmt.Errorf("%s: %w", name, v.Err)
	case v.Rank < 1 || v.Rank > 3 || v.Shape[0] != core.Edges:
		return nil, fault.New(ErrShape, "%s has shape %v, and must be [E], [E,H] or [E,H,D] for the %d edges of its pattern", name, v.Sizes(), core.Edges)
	}
	return core, nil
}
