package train

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/internal/matrixfile"
	"github.com/kgen/kgen/internal/memory"
	"github.com/kgen/kgen/internal/npy"
)

// load reads edges.mtx.gz, features.mtx.gz, labels.npy and split.npy from a folder.
func load(dir string) (*Data, error) {
	budget := memory.NewBudget(0)
	edgesPath, featuresPath := filepath.Join(dir, "edges.mtx.gz"), filepath.Join(dir, "features.mtx.gz")
	edges, err := matrixfile.Read(edgesPath, budget)
	if err != nil {
		return nil, err
	}
	nodes := edges.Shape[0]
	if nodes == 0 || edges.Shape[1] != nodes {
		return nil, fmt.Errorf("%s: the matrix is %d by %d, but a graph's is square and not empty", edgesPath, nodes, edges.Shape[1])
	}
	features, err := matrixfile.Read(featuresPath, budget)
	if err != nil {
		return nil, err
	}
	if features.Shape[0] != nodes || features.Shape[1] == 0 {
		return nil, fmt.Errorf("%s: the matrix is %d by %d, but needs a column or more, and a row for each of the %d nodes", featuresPath, features.Shape[0], features.Shape[1], nodes)
	}
	labels, err := readPerNode(filepath.Join(dir, "labels.npy"), nodes, int32(nodes-1), budget)
	if err != nil {
		return nil, err
	}
	split, err := readPerNode(filepath.Join(dir, "split.npy"), nodes, test, budget)
	if err != nil {
		return nil, err
	}
	data, err := newData(edges, features, labels, split)
	if err == nil {
		err = reserveModel(data, budget)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return data, nil
}

// readPerNode reads one integer from 0 to highest for each node.
func readPerNode(path string, nodes int, highest int32, budget *memory.Budget) ([]int32, error) {
	array, err := npy.ReadFile(path, budget)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(array.Shape, []int{nodes}) {
		return nil, fmt.Errorf("%s: the shape is %v, but the graph has %d nodes", path, array.Shape, nodes)
	}
	return array.Int32sIn(0, highest)
}

// reserveModel refuses sizes, which cost a file nothing to claim, that no model would have room for.
func reserveModel(data *Data, budget *memory.Budget) error {
	// The larger model has 64 hidden units. A weight takes 4 floats, and a node up to 8 for a unit or a class.
	const hidden, floatBytes = 64, 4
	if err := budget.Reserve("the weights of the features", data.Features.Cols(), 4*hidden*floatBytes); err != nil {
		return err
	}
	return budget.Reserve("the layers' results", data.Nodes(), 8*(hidden+data.Classes)*floatBytes)
}
