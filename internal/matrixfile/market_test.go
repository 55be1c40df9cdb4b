package matrixfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kgen/kgen/internal/memory"
)

const (
	banner = exampleBanner + "\n"
	clean  = banner + "2 3 3\n1 1 1.5\n2 3 -2\n1 2 1000\n"
)

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func market(kind, body string) string { return "%%MatrixMarket matrix " + kind + "\n" + body }

func gzipped(text string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

var likeClean = []string{
	clean, gzipped(clean), gzipped(clean[:50]) + gzipped(clean[50:]), "\ufeff" + clean, "\n  " + clean, clean[1:],
	strings.ToUpper(clean), strings.TrimSpace(clean), clean + "% the end",
	edit("\n", "\r\n"), edit("\n", "\r"), edit(" ", " \t "), edit("\n", " \n\n  "), edit("\n", "\n % é\n"), edit("-2", "-2% why"),
	edit("1.5", "+1.5", "1000", "1.E3"), edit("1000", "1D3", "1.5", ".15d+01"), edit("real", "double"),
	edit("2 3 -2", "+2 3.000e+00 -2"), edit("1.5", "1.5000000000000000000000000001"),
}

func TestMarketSpellings(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range append(likeClean, utf16) {
		expect(t, "a.MTX", text, coo(2, 3, []int32{0, 1, 0}, []int32{0, 2, 1}, 1.5, -2, 1000))
	}
}

var kinds = map[string]Matrix{
	market("coordinate pattern symmetric", "3 3 3\n2 1\n3 3\n1 3"):                          coo(3, 3, []int32{1, 0, 2, 0, 2}, []int32{0, 1, 2, 2, 0}),
	market("coordinate integer skew-symmetric", "2 2 2\n2 1 7\n2 2 0"):                      coo(2, 2, []int32{1, 0, 1}, []int32{0, 1, 1}, 7, -7, 0),
	market("coordinate unsigned-integer general", "1 1 2\n1 1 4\n1 1 18446744073709551615"): coo(1, 1, []int32{0, 0}, []int32{0, 0}, 4, 1<<64),
	market("coordinate real general", "2147483647 0 0"):                                     coo(maxSize, 0, []int32{}, []int32{}, []float64{}...),
	market("array real general", "2 2\n1\n0\n3\n4"):                                         coo(2, 2, []int32{0, 1, 0, 1}, []int32{0, 0, 1, 1}, 1, 0, 3, 4),
	market("array real symmetric", "2 2\n1\n2\n3"):                                          coo(2, 2, []int32{0, 1, 0, 1}, []int32{0, 0, 1, 1}, 1, 2, 2, 3),
	market("array real skew-symmetric", "3 3\n1\n2\n3"):                                     coo(3, 3, []int32{1, 0, 2, 0, 2, 1}, []int32{0, 1, 0, 2, 1, 2}, 1, -1, 2, -2, 3, -3),
}

func TestMarketKinds(t *testing.T) {
	for text, want := range kinds {
		expect(t, "a.mtx", text, want)
	}
}

var badMarkets = map[string]string{
	"the file is empty":                               " \n",
	`line 1: the file starts with "2"`:                clean[len(banner):],
	`line 1: the banner's field "complex"`:            edit("real", "complex"),
	`line 1: the banner's object "vector"`:            edit("matrix", "vector"),
	"line 1: the banner ends before its symmetry":     edit("general", ""),
	"line 1: a pattern has no values":                 market("array pattern general", "1 1"),
	"before the line of sizes":                        banner,
	"line 2: the number of rows 2147483648":           edit("2 3 3", "2147483648 3 3"),
	"line 2: the number of columns -3":                edit("2 3 3", "2 -3 3"),
	"line 2: the number of entries is missing":        edit("2 3 3", "2 3"),
	`line 2: unexpected "3" after the sizes`:          edit("coordinate", "array"),
	"line 2: a symmetric matrix must be square":       edit("general", "symmetric"),
	"line 2: an array of 2000000000 × 2000000000":     market("array real general", "2000000000 2000000000"),
	"line 2: not enough memory":                       edit("2 3 3", "2 3 1000000000"),
	"declares 50000000 entries, and the file ends":    edit("2 3 3", "2 3 50000000"),
	"line 5: more entries than the 2":                 edit("2 3 3", "2 3 2"),
	"line 4: the row is 0":                            edit("2 3 -2", "0 3 -2", "\n", "\r\n"),
	"line 4: the column 88 is outside":                edit("3 -2", "88 -2", "\n", "\r"),
	"line 4: the column 4294967297":                   edit("3 -2", "4294967297 -2"),
	"line 4: the column 18446744073709551617":         edit("3 -2", "18446744073709551617 -2"),
	"line 3: the column 1.5 is not a whole number":    edit("1 1.5", "1.5"),
	"line 4: the value is missing":                    edit("-2", ""),
	`line 3: the value "1,5" has a comma`:             edit("1.5", "1,5"),
	`line 3: the value "0x1p3" is not a number`:       edit("1.5", "0x1p3"),
	`line 3: the value "1e" is not a number`:          edit("1.5", "1e"),
	`line 3: the value "1e999" is too large`:          edit("1.5", "1e999"),
	`line 3: unexpected "2" after the value`:          edit("1.5", "1.5 2"),
	`line 3: unexpected "1.5" after the column`:       edit("real", "pattern"),
	"line 3: the banner says integer":                 edit("real", "integer"),
	"line 4: the banner says unsigned-integer":        edit("real", "unsigned-integer", "1.5", "1"),
	"line 3: the diagonal of a skew-symmetric matrix": market("coordinate real skew-symmetric", "1 1 1\n1 1 5"),
	"compressed data is cut short":                    gzipped(clean)[:len(gzipped(clean))-4],
	"checksum":                                        gzipped(clean)[:len(gzipped(clean))-8] + "12345678",
}

func TestMarketRefusals(t *testing.T) {
	for says, text := range badMarkets {
		expectRefusal(t, "a.mtx", text, 1<<30, says)
	}
}

func TestMarketBombs(t *testing.T) {
	bomb := func(start, filler string) string {
		return gzipped(start) + strings.Repeat(gzipped(strings.Repeat(filler, 1<<20)), 100)
	}
	expectRefusal(t, "a.mtx.gz", bomb(banner, "1"), 1<<40, "line 2: the line is longer")
	expectRefusal(t, "a.mtx.gz", bomb(clean, "%\n"), 1<<40, "MiB of blanks and comments")
	expectRefusal(t, "a.mtx.gz", gzipped(clean), 10, "memory for more decompressed text")
	spread := gzipped(banner+"1 1 100\n") + strings.Repeat(gzipped("1 1 1"+strings.Repeat("\n", 1<<20)), 100)
	expectRefusal(t, "a.mtx.gz", spread, 1<<40, "MiB of blanks and comments")
	expectRefusal(t, "a.mtx.gz", bomb(clean, "\n"), 1<<20, "memory for more decompressed text")
	expectRefusal(t, "a.mtx.gz", bomb(banner+"1 1 104857600\n", "1 1 1\n"), 1<<28, "memory for the declared entries")
}

// randomMarket returns a file of random entries, each printed with format, and its matrix.
func randomMarket(entries int, format string) (string, Matrix) {
	const size = 1_000_000
	random := rand.New(rand.NewPCG(1, 2))
	m := coo(size, size, nil, nil)
	text := fmt.Appendf(nil, "%s%d %d %d\n", banner, size, size, entries)
	for range entries {
		row, col, value := random.Int32N(size), random.Int32N(size), random.NormFloat64()
		m.Coords[0], m.Coords[1], m.Float64 = append(m.Coords[0], row), append(m.Coords[1], col), append(m.Float64, value)
		text = fmt.Appendf(text, format, row+1, col+1, value)
	}
	return string(text), m
}

func TestMarketAcrossBuffers(t *testing.T) {
	text, want := randomMarket(30_000, "%d %d %v\r\n")
	expect(t, "a.mtx", text, want)
	expect(t, "a.mtx.gz", gzipped(text), want)
	for _, pad := range []string{"", " "} { // one of the two splits a CRLF between buffers
		text := clean + pad + strings.Repeat("\r\n", maxLineBytes) + "1 1 1"
		expectRefusal(t, "a.mtx", text, 1<<20, fmt.Sprintf("line %d: more entries", 6+maxLineBytes))
	}
}

func FuzzMarket(f *testing.F) {
	for _, text := range likeClean {
		f.Add([]byte(text))
	}
	for text := range kinds {
		f.Add([]byte(text))
	}
	for _, text := range badMarkets {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := readText(bytes.NewReader(text), int64(len(text)), marketFile, Open, memory.NewBudget(1<<24))
		if err == nil {
			checkInvariants(t, m)
		}
		if !bytes.HasPrefix(text, []byte("%")) || len(text) > maxLineBytes/2 {
			return
		}
		// A line that starts with a tab is never plain, so this compares the two ways to read an entry.
		indented := bytes.ReplaceAll(text, []byte("\n"), []byte("\n\t"))
		other, otherErr := readText(bytes.NewReader(indented), int64(len(text)), marketFile, Open, memory.NewBudget(1<<24))
		if got, want := fmt.Sprint(m, err), fmt.Sprint(other, otherErr); got != want {
			t.Errorf("plain lines give %s, and indented ones %s", got, want)
		}
	})
}

func BenchmarkMarket(b *testing.B) {
	const entries = 1_000_000
	for _, digits := range []int{4, 17} {
		b.Run(fmt.Sprint("digits=", digits), func(b *testing.B) {
			text, _ := randomMarket(entries, fmt.Sprintf("%%d %%d %%.%de\n", digits-1))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := readText(strings.NewReader(text), int64(len(text)), marketFile, Open, memory.NewBudget(1<<30)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/entries, "ns/entry")
		})
	}
}
