package neon

import (
	"encoding/binary"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
)

var (
	wordDefinition = regexp.MustCompile(`^#define (\w+)\((.*)\) WORD \$(.*) // (.*)$`)
	parameter      = regexp.MustCompile(`\b[imnd]\b`)
	hexadecimal    = regexp.MustCompile(`0x[0-9a-f]+`)
)

// immediates returns the values that an instruction's immediate can have.
func immediates(syntax string) []int {
	if lane := regexp.MustCompile(`\.(.)}?\[<i>]`).FindStringSubmatch(syntax); lane != nil {
		return []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}[:16>>strings.Index("bhsd", lane[1])]
	}
	if strings.Contains(syntax, ".2d") {
		return []int{1, 2, 4, 8, 16, 32, 52, 63}
	}
	if strings.Contains(syntax, ".4s") {
		return []int{1, 2, 4, 8, 16, 23, 31}
	}
	return []int{1, 2, 4, 7}
}

// decode computes a definition's word for many operands, and returns an error unless arm64asm reads each as the comment does.
func decode(definition string) error {
	parts := wordDefinition.FindStringSubmatch(definition)
	if parts == nil {
		return fmt.Errorf("this WORD has no instruction as its comment: %s", definition)
	}
	sum, syntax := parts[3], parts[4]
	values := immediates(syntax)
	for r := range 32 { // every field takes every register
		operands := map[string]string{"d": fmt.Sprint(r), "n": fmt.Sprint((r + 11) % 32), "m": fmt.Sprint((r + 22) % 32), "i": fmt.Sprint(values[r%len(values)])}
		value, err := types.Eval(token.NewFileSet(), nil, token.NoPos, parameter.ReplaceAllStringFunc(sum, func(name string) string { return operands[name] }))
		if err != nil {
			return err
		}
		bits, _ := constant.Uint64Val(value.Value)
		instruction, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, uint32(bits)))
		if err != nil {
			return fmt.Errorf("%s: %#x: %w", parts[1], bits, err)
		}
		got := hexadecimal.ReplaceAllStringFunc(arm64asm.GNUSyntax(instruction), func(digits string) string {
			number, _ := strconv.ParseUint(digits, 0, 64)
			return fmt.Sprint(number)
		})
		want := strings.NewReplacer("<d>", operands["d"], "<n>", operands["n"], "<m>", operands["m"], "<i>", operands["i"]).Replace(syntax)
		if want = strings.NewReplacer("[x31", "[sp", "x31]", "xzr]").Replace(want); got != want {
			return fmt.Errorf("%s: %#x is %s, and not %s", parts[1], bits, got, want)
		}
	}
	return nil
}

func TestEveryWordIsWhatItsCommentSays(t *testing.T) {
	var text strings.Builder
	for _, m := range macros {
		fmt.Fprintln(&text, m.definition)
	}
	files, _ := filepath.Glob("../../../../../generated/*_arm64.s")
	if len(files) == 0 {
		t.Fatal("there is no generated assembly")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text.Write(content)
	}
	words := slices.DeleteFunc(strings.Split(text.String(), "\n"), func(line string) bool { return !strings.Contains(line, "WORD") })
	slices.Sort(words)
	for _, definition := range slices.Compact(words) {
		if err := decode(definition); err != nil {
			t.Error(err)
		}
	}
}

func TestAFaultInAnyBitOfAnEncodingIsCaught(t *testing.T) {
	const sound = 0x4f801000
	definition := fmlaByElement[4].definition
	for bit := range 32 {
		if faulty := strings.Replace(definition, fmt.Sprintf("%#x", sound), fmt.Sprintf("%#x", sound^1<<bit), 1); decode(faulty) == nil {
			t.Errorf("this passes: %s", faulty)
		}
	}
}
