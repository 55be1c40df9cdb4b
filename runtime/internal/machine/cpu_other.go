//go:build !amd64 || purego || noasm

package machine

const hasAVX2 = false
