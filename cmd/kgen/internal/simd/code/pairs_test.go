package code

import (
	"strings"
	"testing"
)

// paired returns the order in which pair leaves some instructions. L0 and L1 load adjacent vectors, S0 and S1 store them,
// and U0 and U1 use them. The others are in the way: they load, store, branch, move the base or change vector 0.
func paired(order string, registers int) string {
	f := &Function{}
	base, x := f.NewRegister(Integer), []Register{f.NewRegister(Vector), f.NewRegister(Vector)}
	read, write := func(r Register) Use { return Use{Register: r, Read: true} }, func(r Register) Use { return Use{Register: r, Written: true} }
	all := map[string]Instruction{
		"load": {Access: Access{Loads: true}}, "store": {Access: Access{Stores: true}}, "branch": {Jump: "away"},
		"advance": {Uses: []Use{write(base)}}, "change": {Uses: []Use{write(x[0])}},
	}
	for i, digit := range []string{"0", "1"} {
		all["L"+digit] = Instruction{Uses: []Use{read(base), write(x[i])}, Access: Access{Loads: true, Offset: 16 * i, Bytes: 16}}
		all["S"+digit] = Instruction{Uses: []Use{read(x[i]), read(base)}, Access: Access{Stores: true, Offset: 16 * i, Bytes: 16}}
		all["U"+digit] = Instruction{Uses: []Use{read(x[i])}}
	}
	for name := range strings.FieldsSeq(order) {
		i := all[name]
		i.Op = name
		f.Append(i)
	}
	f.pair([Classes]RegisterFile{Vector: {Count: registers}})
	var names []string
	for _, i := range f.Instructions {
		names = append(names, i.Op.(string))
	}
	return strings.Join(names, " ")
}

func TestNeighborsMoveTogether(t *testing.T) {
	for order, want := range map[string]string{
		"L0 U0 load L1 U1": "L0 L1 U0 load U1",
		"L1 U1 L0 U0":      "L0 L1 U1 U0",
		"U0 S0 U1 S1":      "U0 U1 S0 S1",
	} {
		if got := paired(order, 2); got != want {
			t.Errorf("%s becomes %s", order, got)
		}
	}
}

func TestNothingMovesWhereThatWouldChangeAValueOrNeedARegister(t *testing.T) {
	for order, registers := range map[string]int{
		"L0 store L1": 2, "L0 branch L1": 2, "L0 advance L1": 2, "L0 U1 L1": 2,
		"S0 load S1": 2, "S0 store S1": 2, "S0 change S1": 2,
		"L0 U0 L1 U1": 1, "U0 S0 U1 S1": 1,
	} {
		if got := paired(order, registers); got != order {
			t.Errorf("%s becomes %s", order, got)
		}
	}
}
