package cpu

import (
	"reflect"
	"strings"
	"testing"
)

// See lower for the reason.
func TestADeviceReachesNoGenericEngine(t *testing.T) {
	own, seen := reflect.TypeFor[Device]().PkgPath(), map[reflect.Type]bool{}
	var walk func(typ reflect.Type, path string)
	walk = func(typ reflect.Type, path string) {
		if seen[typ] {
			return
		}
		if seen[typ] = true; strings.HasPrefix(typ.PkgPath(), own) && strings.Contains(typ.Name(), "[") {
			t.Errorf("%s is a %v, which every importer of the runtime would compile again", path, typ)
		}
		switch typ.Kind() {
		case reflect.Struct:
			for field := range typ.Fields() {
				walk(field.Type, path+"."+field.Name)
			}
		case reflect.Array, reflect.Slice, reflect.Pointer, reflect.Map:
			walk(typ.Elem(), path)
		default:
		}
	}
	walk(reflect.TypeFor[Device](), "Device")
}
