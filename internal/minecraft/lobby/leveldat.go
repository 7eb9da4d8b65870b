package lobby

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The kinds of NBT tags that a level.dat needs, and the numbers by which the game knows the format of 1.12.2.
const (
	tagEnd      = 0
	tagInt      = 3
	tagString   = 8
	tagCompound = 10

	anvilVersion = 19133
	dataVersion  = 1343
)

// ensureLevelDat gives a world's folder the file by which other programs know it for one. The lobby never reads it.
func ensureLevelDat(dir string) error {
	file := filepath.Join(dir, "level.dat")
	if _, err := os.Lstat(file); err == nil {
		return nil
	}
	var content bytes.Buffer
	zipped := gzip.NewWriter(&content)
	if _, err := zipped.Write(levelData()); err != nil {
		return err
	}
	if err := zipped.Close(); err != nil {
		return err
	}
	return renameio.WriteFile(file, content.Bytes(), 0o644, renameio.WithTempDir(dir))
}

func levelData() []byte {
	data := appendTag(nil, tagCompound, "")
	data = appendTag(data, tagCompound, "Data")
	data = appendText(appendTag(data, tagString, "LevelName"), "world")
	data = appendText(appendTag(data, tagString, "generatorName"), "flat")
	data = binary.BigEndian.AppendUint32(appendTag(data, tagInt, "version"), anvilVersion)
	data = binary.BigEndian.AppendUint32(appendTag(data, tagInt, "DataVersion"), dataVersion)
	return append(data, tagEnd, tagEnd)
}

func appendTag(data []byte, kind byte, name string) []byte {
	return appendText(append(data, kind), name)
}

func appendText(data []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint16(data, uint16(len(text))), text...)
}
