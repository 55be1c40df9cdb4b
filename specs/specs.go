// Package specs embeds the built-in specs, whose dtypes and masks a user's
// specs can name, and the JSON Schema for editors.
package specs

import "embed"

// Files holds this folder's *.yaml and *.yml files, in any letter case.
//
//go:embed [^.]*.[yY]*[lL]
var Files embed.FS

// Schema is the JSON Schema of a spec file.
//
//go:embed schema.json
var Schema []byte
