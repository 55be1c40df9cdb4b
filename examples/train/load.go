package train

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kgen/kgen/files"
	"github.com/kgen/kgen/runtime"
)

// load reads edges.mtx.gz, features.mtx.gz, labels.npy and split.npy from a folder.
func load(dir string) (*Data, error) {
	edgesPath, featuresPath := filepath.Join(dir, "edges.mtx.gz"), filepath.Join(dir, "features.mtx.gz")
	edges, err := files.ReadPattern(edgesPath)
	if err != nil {
		return nil, err
	}
	nodes := edges.Rows()
	if nodes == 0 || edges.Cols() != nodes {
		return nil, fmt.Errorf("%s: the matrix is %d by %d, but a graph's is square and not empty", edgesPath, nodes, edges.Cols())
	}
	features, values, err := files.ReadMatrix[float64](featuresPath)
	if err != nil {
		return nil, err
	}
	if features.Rows() != nodes || features.Cols() == 0 {
		return nil, fmt.Errorf("%s: the matrix is %d by %d, but needs a column or more, and a row for each of the %d nodes", featuresPath, features.Rows(), features.Cols(), nodes)
	}
	labels, err := readPerNode(filepath.Join(dir, "labels.npy"), nodes, int32(nodes-1))
	if err != nil {
		return nil, err
	}
	split, err := readPerNode(filepath.Join(dir, "split.npy"), nodes, test)
	if err != nil {
		return nil, err
	}
	data, err := newData(edges, features, values.Data(), labels, split)
	if err == nil {
		err = checkRoom(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return data, nil
}

// readPerNode reads one integer from 0 to highest for each node.
func readPerNode(path string, nodes int, highest int32) ([]int32, error) {
	t, err := files.ReadTensor[int32](path)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(t.Shape(), []int{nodes}) {
		return nil, fmt.Errorf("%s: the shape is %v, but the graph has %d nodes", path, t.Shape(), nodes)
	}
	for node, value := range t.Data() {
		if value < 0 || value > highest {
			return nil, fmt.Errorf("%s: node %d has %d, which is outside the range 0 to %d", path, node, value, highest)
		}
	}
	return t.Data(), nil
}

// checkRoom refuses sizes, which cost a file nothing to claim, that no model would have room for.
// The memory that it asks for is never touched.
func checkRoom(data *Data) error {
	// The largest model has 128 hidden units. A weight takes 4 floats, and a node up to 8 for a unit or a class.
	const hidden = 128
	if err := runtime.Make[float32](data.Features.Cols(), 4*hidden).Err(); err != nil {
		return fmt.Errorf("the weights of the features: %w", err)
	}
	if err := runtime.Make[float32](data.Nodes(), 8*(hidden+data.Classes)).Err(); err != nil {
		return fmt.Errorf("the layers' results: %w", err)
	}
	return nil
}
