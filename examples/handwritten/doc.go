// Package handwritten is a module with one hand-written kernel: SpMM in AVX2, for 32
// float32 features. Check it with "go test", and race it with "kgen compare".
package handwritten
