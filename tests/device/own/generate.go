package own

//go:generate go run ../../../cmd/kgen/internal/bootstrap kernels.yaml .
