package sparse

// Panels is a pattern's rows in groups of a register tile's height.
type Panels struct{}

// Bands is a pattern's rows in groups for attention's tiles.
type Bands struct{}
