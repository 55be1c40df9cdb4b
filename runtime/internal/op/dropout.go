package op

// A Coin decides which edges dropout takes out of one head: it is a counter-based random number generator, whose counter is the edge.
// The hash is SplitMix64's, twice, and is the same on every device.
type Coin struct{ Key, Below uint64 }

// NewCoin returns the coin of a head.
func NewCoin(probability float64, seed uint64, head int) Coin {
	return Coin{mix(seed + golden*uint64(head+1)), uint64(probability * (1 << 32))}
}

// From returns the coin that counts its edges from one of c's on.
func (c Coin) From(edge int) Coin { return Coin{c.Key + golden*uint64(edge), c.Below} }

// Dropped returns 1 if an edge, counted over all repeats, is taken out, and else 0.
func (c Coin) Dropped(edge int) int {
	return int((mix(c.From(edge).Key)>>32 - c.Below) >> 63)
}

const golden = 0x9e3779b97f4a7c15

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
