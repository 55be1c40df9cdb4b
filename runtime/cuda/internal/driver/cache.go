package driver

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kgen/kgen/internal/atomicfile"
)

// A cacheEntry is the file that holds one compiled image, after its checksum: the
// driver takes an image with no length, and would read past the end of a cut one.
//
// The cache only saves time, so whatever goes wrong with it counts as a miss.
type cacheEntry struct{ folder, name string }

// newCacheEntry names an entry by all that its image depends on.
func newCacheEntry(key []string) cacheEntry {
	hash := sha256.New()
	for _, part := range key {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return cacheEntry{cacheFolder(), hex.EncodeToString(hash.Sum(nil))}
}

// cacheFolder returns "" if there is to be no cache.
func cacheFolder() string {
	switch root := os.Getenv("KGEN_CACHE"); root {
	case "off":
		return ""
	case "":
		user, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		return filepath.Join(user, "kgen", "cuda")
	default:
		return filepath.Join(root, "cuda")
	}
}

// checksum covers the name too, so that one entry cannot pass for another.
func (e cacheEntry) checksum(image []byte) []byte {
	sum := sha256.Sum256(append([]byte(e.name), image...))
	return sum[:]
}

// read returns nil unless the entry is whole.
func (e cacheEntry) read() []byte {
	if e.folder == "" {
		return nil
	}
	content, err := os.ReadFile(filepath.Join(e.folder, e.name))
	if err != nil || len(content) <= sha256.Size || !bytes.Equal(content[:sha256.Size], e.checksum(content[sha256.Size:])) {
		return nil
	}
	return content[sha256.Size:]
}

func (e cacheEntry) write(image []byte) {
	if e.folder != "" {
		_ = atomicfile.Write(e.folder, atomicfile.Bytes(e.name, append(e.checksum(image), image...)))
	}
}
