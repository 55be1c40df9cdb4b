// Package driver calls NVIDIA's driver and its run-time compiler, NVRTC. It loads
// both when they are first needed, so a program builds with no cgo and starts with no GPU.
//
// Every error wraps fault.ErrDevice.
package driver

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"

	"github.com/kgen/kgen/runtime/internal/fault"
)

func failure(format string, args ...any) error { return fault.New(fault.ErrDevice, format, args...) }

// A library is a shared library whose functions are the fields of API. The tag
// `symbol` of a field lists the names that its function has had, newest first.
type library[API any] struct {
	title    string
	variable string          // if set, holds the only path to try
	places   func() []string // the paths to try otherwise
	advice   string

	mutex  sync.Mutex
	loaded map[string]*binding[API] // by the value of the variable; never unloaded
}

type binding[API any] struct {
	api  API
	path string
}

func (l *library[API]) load() (*binding[API], error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	chosen := os.Getenv(l.variable)
	if known := l.loaded[chosen]; known != nil {
		return known, nil
	}
	found, err := l.find(chosen)
	if err != nil {
		return nil, err
	}
	if l.loaded == nil {
		l.loaded = map[string]*binding[API]{}
	}
	l.loaded[chosen] = found
	return found, nil
}

func (l *library[API]) find(chosen string) (*binding[API], error) {
	if unsupported != nil {
		return nil, unsupported
	}
	if chosen != "" {
		found, err := bind[API](chosen)
		if err != nil {
			return nil, failure("cannot load %s from %s=%s (%v): correct the variable, or unset it", l.title, l.variable, chosen, err)
		}
		return found, nil
	}
	var cause error
	for _, path := range l.places() {
		found, err := bind[API](path)
		if err == nil {
			return found, nil
		}
		// A file that exists and does not load says more than one that is missing.
		if _, missing := os.Stat(path); cause == nil || missing == nil {
			cause = err
		}
	}
	return nil, failure("cannot load %s (%v): %s, or set %s to the library's path", l.title, cause, l.advice, l.variable)
}

func bind[API any](path string) (*binding[API], error) {
	handle, err := openLibrary(path)
	if err != nil {
		return nil, err
	}
	b := &binding[API]{path: path}
	for field, value := range reflect.ValueOf(&b.api).Elem().Fields() {
		var address uintptr
		for name := range strings.SplitSeq(field.Tag.Get("symbol"), ",") {
			if address = findSymbol(handle, name); address != 0 {
				break
			}
		}
		if address == 0 {
			return nil, fmt.Errorf("%s lacks %s, so it is too old or another library", path, field.Tag.Get("symbol"))
		}
		register(value.Addr().Interface(), address)
	}
	return b, nil
}
