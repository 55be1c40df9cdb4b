package matrixfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kgen/kgen/internal/memory"
)

func readEdgeList(text string, size Size, limit int64) (*Matrix, error) {
	return readText(strings.NewReader(text), int64(len(text)), edgesFile, size, memory.NewBudget(limit))
}

func ring(weights ...float64) Matrix {
	m := coo(3, 3, []int32{1, 2, 0}, []int32{0, 1, 2}, weights...)
	m.EdgeList = true
	return m
}

// bzippedRing is "0 1\n1 2\n2 0\n". The standard library cannot compress.
const bzippedRing = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x76\x0d\x54\x87\x00\x00\x03\xd8\x00\x00\x10\x40\x00\x70\x00\x20\x00\x30\xcd\x01\x0f\x29\xea\x3d\x62\xd0\x07\x8b\xb9\x22\x9c\x28\x48\x3b\x06\xaa\x43\x80"

var rings = []string{
	"0 1\n1 2\n2 0\n", "0,1\r\n1,2\r\n2,0", "0;1\r1;2\r2;0\r", "0\t1\n1\t2\n2\t0\n", "0, 1\n1, 2\n2, 0\n", "0 1\n1,2\n2;0",
	"# Directed graph\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n", "% by hand\n\n 0  1 % why, or not\n1 \t2 \n\n\t2 0# \"last",
	"\ufeffSource,Target\n0,1\n,\n1,2,,\n2,0\n;;\n", `"from","to"` + "\n" + `"0","1"` + "\n" + `"1", "2"` + "\n" + `2,"0" `,
	"TARGET;SRC\n1;0\n2;1\n0;2", ",source,target\n0,0,1\n1,1,2\n2,2,0", "\tsrc\tdst\n7\t0\t1\n8\t1\t2\n9\t2\t0",
	"0.000000000000000000e+00 1.000000000000000000e+00\n1.0 2.0\n2e0 +0", ",u,v\n0,0,1\n1,1,2\n2,2,0", "Node A\tNode B\n0\t1\n1 2\n2\t0",
	"source,dest\n0,1\n1,2\n2,0", "u v # ends\n0 1\n1 2\n2 0", "sep=;\nMy graph, as of 2024\n\nfrom;to\n0;1\n1;2\n2;0",
	"label;source;target;share\na, b;0;1;5%\nC#;1;2;x\n\"two;\n1;1;lines\";2;0\n", "source,target,colour\n0,1,#f00\n1,2,red # a, b\n2,0 # none",
	`"from" "to" "kind"` + "\n" + `0 1 "a b"` + "\n1\t2\tc\n2 0 d",
	"#,Source,Target\n1,0,1\n2,1,2\n3,2,0", "#;by hand\n0;1\n1;2\n2;0", ",Unnamed: 0,u,v\n0,0,0,1\n1,1,1,2\n2,2,2,0",
	"# source target\n0 1\n1 2\n2 0", "# Links to pages from others\n0 1\n1 2\n2 0",
	gzipped("0 1\n1 2\n2 0\n"), bzippedRing,
}

var weightedRings = []string{
	"0 1 1.5\n1 2 2\n2 0 -1e0", "Weight,dst,Type,src\n1.5,1,x,0\n2,2,,1\n-1,0,z,2", "a,b,c,d\n0,1,1.5,x\n1,2,2,y\n2,0,-1,z",
	"weight,u,v,t\n1.5,0,1,9\n2,1,2,9\n-1,2,0,9", "source,target,weight # kg\n0,1,1.5\n1,2,2\n2,0,-1",
	"# from -> to\n0 1 1.5\n1 2 2\n2 0 -1", "# source to target\n0 1 1.5\n1 2 2\n2 0 -1",
}

func TestEdgeListSpellings(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(rings[3])
	for _, text := range append(rings, utf16) {
		expect(t, "a.CSV", text, ring())
	}
	for _, text := range weightedRings {
		expect(t, "a.edges.gz", text, ring(1.5, 2, -1))
	}
	expect(t, "a.txt", clean, coo(2, 3, []int32{0, 1, 0}, []int32{0, 2, 1}, 1.5, -2, 1000))
	expect(t, "a.tsv", "src\tdst\n", Matrix{Format: COO, EdgeList: true, Shape: []int{0, 0}, Coords: [][]int32{{}, {}}})
}

var badEdgeLists = map[string]string{
	"the file is empty":                          "\n",
	"no line with an edge":                       "# nothing\n,,\n",
	`line 2: the source "ann" is not a number`:   "0,1\nann,bob",
	`line 2: "bob" is not a number`:              "ann,bob\nbob,cy\ncy,ann",
	`line 1: "ann" is not a number`:              "ann,1\n0,1",
	`line 1: the target "bob" is not a number`:   "0,bob",
	`line 2: the source "#N/A" is not a number`:  "0,1\n#N/A,2",
	"line 3: the target is missing":              "0 1\n1 2\n2",
	"line 2: the source is missing":              "0,1\n,1",
	"line 2: the source -7 is outside":           "0 1\n-7 2",
	"line 2: the target 2147483647 is outside":   "0 1\n0 2147483647",
	"line 2: the target 18446744073709551617 is": "0 1\n0 18446744073709551617",
	"line 2: the target 1.5 is not a whole":      "0 1\n0 1.5",
	"line 2: the weight is missing":              "0 1 2\n1 2",
	`line 2: unexpected "5" after the target`:    "0 1\n1 2 5",
	`line 2: unexpected "5" after the 3 columns`: "src,dst,weight\n0,1,1,5",
	`line 1: the weight "1,5" has a comma`:       "0;1;1,5",
	`line 2: the weight "50%" is not a number`:   "0,1,1\n0,1,50%",
	"line 1: an edge is two nodes and perhaps":   "0 1 1 1700000000",
	`line 1: both "source" and "from" would be`:  "source,target,from\n0,1,2",
	`line 1: the header has "source" out of`:     "id,source,dest\n0,1,2",
	"line 1: the header does not name two nodes": "weight,node\n0,1",
	`line 2: extraneous or missing " in quoted`:  "source,target,note\n0,1,\"open\n1,2,x\n",
	`line 1: the comment "# target source" does`: "# target source\n1 0\n2 1",
	`line 2: the comment "# id,src,dst" does`:    "# saved\n# id,src,dst\n0,0,1\n1,1,2",
	"compressed data is cut short":               bzippedRing[:len(bzippedRing)-6],
}

func TestEdgeListRefusals(t *testing.T) {
	for says, text := range badEdgeLists {
		expectRefusal(t, "a.csv", text, 1<<30, says)
	}
	expectRefusal(t, "graph.gml", "graph [", 1<<30, patternFiles)
	expectRefusal(t, "a.txt", strings.Repeat("0 1\n", 1<<16), 1<<16, "not enough memory for the edges")
	if _, err := readEdgeList("0 1\n"+strings.Repeat("#"+strings.Repeat(" ", 999)+"\n", 20_000), Open, 1<<30); err == nil {
		t.Error("20 MB of comments pass")
	}
}

func TestOperandsBoundTheNodes(t *testing.T) {
	for _, c := range []struct {
		text string
		size Size
		want string
	}{
		{"0 1", Size{Unknown, 5}, "[5 5]"},
		{"4 1", Size{2, 5}, "[2 5]"},
		{"4 1\n1 4", Size{2, 5}, "line 2: the target 4 is past the last of 2 nodes"},
		{"1 2\n2 3\n3 1", Size{3, 3}, "line 2: the target 3 is past the last of 3 nodes; the nodes seem to count from 1, and must count from 0"},
		{"1 2\n2 3\n3 0", Size{3, 3}, "line 2: the target 3 is past the last of 3 nodes"},
		{"1 2\n2 3\n4 1", Size{3, 3}, "line 2: the target 3 is past the last of 3 nodes"},
	} {
		m, err := readEdgeList(c.text, c.size, 1<<20)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(m.Shape)
		}
		if got != c.want {
			t.Errorf("%q in %v: got %s, want %s", c.text, c.size, got, c.want)
		}
	}
}

// randomEdges returns lines that format makes of an edge's number, source, target and weight, and their matrix.
func randomEdges(edges int, header, format string) (string, Matrix) {
	const nodes = 1_000_000
	random := rand.New(rand.NewPCG(1, 2))
	m := Matrix{Format: COO, EdgeList: true, Shape: []int{nodes, nodes}, Coords: make([][]int32, 2)}
	text := []byte(header)
	for e := range edges {
		from, to, value := random.Int32N(nodes), random.Int32N(nodes), random.NormFloat64()
		m.Coords[0], m.Coords[1] = append(m.Coords[0], to), append(m.Coords[1], from)
		if strings.Contains(format, "[4]") {
			m.Float64 = append(m.Float64, value)
		}
		text = fmt.Appendf(text, format, e, from, to, value)
	}
	return string(text), m
}

func TestEdgeListsTakeMemoryByTheirEdges(t *testing.T) {
	const edges = 100_000
	text, want := randomEdges(edges, ",dst,src,kind,weight\r\n", "%d,%[3]d,%[2]d,a b,%[4]v\r\n")
	got, err := readEdgeList(text, Size{want.Shape[0], Unknown}, 24*edges)
	if err != nil || !reflect.DeepEqual(got, &want) {
		t.Errorf("got other edges, or %v", err)
	}
}

func FuzzEdgeList(f *testing.F) {
	for _, text := range append(rings, weightedRings...) {
		f.Add([]byte(text), uint8(0))
	}
	for _, text := range badEdgeLists {
		f.Add([]byte(text), uint8(3))
	}
	f.Fuzz(func(t *testing.T, text []byte, nodes uint8) {
		size := Size{int(nodes) - 1, Unknown}
		m, err := readEdgeList(string(text), size, 1<<24)
		if err == nil {
			checkInvariants(t, m)
		}
		if bytes.IndexFunc(text, func(c rune) bool { return c == '\r' || c == 0x1f || c > '~' }) >= 0 || bytes.HasPrefix(text, []byte("BZ")) || len(text) > maxLineBytes/2 {
			return
		}
		// A line after a bare CR is never plain, so this compares the two ways to read an edge.
		other, otherErr := readEdgeList(strings.ReplaceAll(string(text), "\n", "\r"), size, 1<<24)
		if got, want := fmt.Sprint(m, err), fmt.Sprint(other, otherErr); got != want {
			t.Errorf("plain lines give %s, and others %s", got, want)
		}
	})
}

// BenchmarkLines reads the same edges in each format.
func BenchmarkLines(b *testing.B) {
	const edges = 1_000_000
	sizes := fmt.Sprintln(edges+1, edges+1, edges)
	for _, c := range []struct{ name, header, format string }{
		{"file=mtx", market("coordinate pattern general", sizes), "%[2]d %[3]d\n"},
		{"file=snap", "# SNAP\n", "%[2]d\t%[3]d\n"},
		{"file=pandas", ",source,target\n", "%d,%d,%[3]d\n"},
		{"file=weighted-mtx", market("coordinate real general", sizes), "%[2]d %d %.4[4]f\n"},
		{"file=weighted-csv", "", "%[2]d,%d,%.4[4]f\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			text, _ := randomEdges(edges, c.header, c.format)
			text = strings.NewReplacer("\n0 ", "\n1 ", " 0\n", " 1\n", " 0 ", " 1 ").Replace(text) // Matrix Market has no index 0
			for b.Loop() {
				if _, err := readEdgeList(text, Size{edges, edges}, 1<<30); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/edges, "ns/line")
		})
	}
}
