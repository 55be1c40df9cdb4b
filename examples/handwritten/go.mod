module example.com/handwritten

go 1.26.0

require github.com/kgen/kgen v0.0.0

require golang.org/x/sys v0.50.0 // indirect

replace github.com/kgen/kgen => ../..
