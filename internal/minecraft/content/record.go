package content

import (
	"encoding/json"
	"fmt"
)

// recordFile lists what Install has put in place. It goes into backups, and so holds no address.
const recordFile = ".skerry.content.json"

// record has an entry for each path.
type record map[string]entry

type entry struct {
	// Release and Checksum say what Modrinth or GeyserMC has answered, so that it need not be asked again.
	Release  string   `json:"release,omitempty"`
	Checksum checksum `json:"checksum,omitempty"`
	// Copy is where the image copies the file to.
	Copy string `json:"copy,omitempty"`
}

// readRecord takes a damaged record for none. No file is then deleted, and the next record is whole again.
func readRecord(f *folder) record {
	var stored record
	encoded, _ := f.root.ReadFile(recordFile)
	err := json.Unmarshal(encoded, &stored)
	if err != nil || stored == nil {
		return record{}
	}
	return stored
}

func (r record) save(f *folder) error {
	if len(r) == 0 {
		return f.remove(recordFile)
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", recordFile, err)
	}
	return f.write(recordFile, encoded)
}
