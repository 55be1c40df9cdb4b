package op

// A DropoutRNG decides which edges dropout takes out of one head. It is a counter-based generator of random numbers,
// whose counter is the edge: SplitMix64's hash, twice, and the same on every device.
type DropoutRNG struct{ Key, Below uint64 }

// NewDropoutRNG returns the generator of a head.
func NewDropoutRNG(probability float64, seed uint64, head int) DropoutRNG {
	return DropoutRNG{mix(seed + golden*uint64(head+1)), uint64(probability * (1 << 32))}
}

// From returns the generator that counts its edges from one of c's on.
func (c DropoutRNG) From(edge int) DropoutRNG {
	return DropoutRNG{c.Key + golden*uint64(edge), c.Below}
}

// Dropped returns 1 if an edge, counted over all repeats, is taken out, and else 0.
func (c DropoutRNG) Dropped(edge int) int {
	return int((mix(c.From(edge).Key)>>32 - c.Below) >> 63)
}

const golden = 0x9e3779b97f4a7c15

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
