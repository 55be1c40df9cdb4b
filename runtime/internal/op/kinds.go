package op

// Kind is a public op. Aggregate and Project are forms of SpMM.
type Kind uint8

// The kinds.
const (
	Convert Kind = iota
	Softmax
	SparseSoftmax
	SpMM
	ReduceEdges
	SDDMM
	Attention
	GAT
	Propagate
	ApplyEdges
	MatMul
)

func (k Kind) String() string { return kinds[k].name }

const (
	scaling   = OptAlpha | OptBeta
	reducing  = OptReduce | OptArg | scaling
	attending = OptBias | OptALiBi | OptDropout | OptStats

	xy  = 1<<X | 1<<Y
	qkv = xy | 1<<V
)

var kinds = [...]struct {
	name    string
	options OptionSet // beside those of every op
	pattern bool      // it needs one
	// A bit for each operand that a forward call needs beside Out, and a backward one beside G.
	forward, backward uint64
	shapes            func(*Call) error // checks them, and leaves the operands in their normal form
	lower             func(*Call, Backend)
}{
	Convert:       {"convert", 0, false, 1 << X, 0, (*Call).convertShapes, func(_ *Call, to Backend) { to.Convert() }},
	Softmax:       {"softmax", OptKeep | OptMask | OptBias | OptScale | OptLog, false, 1 << X, 1 << Out, (*Call).softmaxShapes, (*Call).lowerSoftmax},
	SparseSoftmax: {"sparse-softmax", OptEdgeAxis | OptLog, true, 1 << X, 1 << Out, (*Call).sparseSoftmaxShapes, (*Call).lowerSoftmax},
	SpMM:          {"spmm", reducing, true, 1 << X, 1 << X, (*Call).spmmShapes, (*Call).lowerSpMM},
	ReduceEdges:   {"reduce-edges", reducing, true, 1 << X, 1 << X, (*Call).reduceEdgesShapes, (*Call).lowerSpMM},
	SDDMM:         {"sddmm", OptCombine | scaling, true, xy, xy, (*Call).sddmmShapes, (*Call).lowerSDDMM},
	Attention:     {"attention", attending | OptScale | OptScore | OptSinks, true, qkv, qkv | 1<<Out, (*Call).attentionShapes, (*Call).lowerAttention},
	GAT:           {"gat", attending | OptSlope, true, qkv, qkv | 1<<Out, (*Call).gatShapes, (*Call).lowerAttention},
	Propagate:     {"propagate", reducing, true, 0, 0, (*Call).messageShapes, (*Call).lowerMessage},
	ApplyEdges:    {"apply-edges", OptElementwise | scaling, true, 0, 0, (*Call).messageShapes, (*Call).lowerMessage},
	MatMul:        {"matmul", scaling, false, xy, xy, (*Call).matMulShapes, (*Call).lowerMatMul},
}
