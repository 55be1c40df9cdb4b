package specs

//go:generate go run ../cmd/kgen/internal/bootstrap . ../generated
