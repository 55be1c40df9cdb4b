// Package usage marks the errors that lie in the command line itself, and not in a file that it names.
package usage

import "fmt"

// An Error makes kgen point to its help, and exit with status 2.
type Error struct{ error }

// Errorf is [fmt.Errorf] for an [Error].
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }
