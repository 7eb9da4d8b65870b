package world

import (
	"net"
	"strings"
	"testing"
)

func TestAGameWithNoSaveAllIsToBeBackedUpAtRest(t *testing.T) {
	for _, skipFlush := range []bool{false, true} {
		b := newBackup(t, files{"world/r.mca": "blocks"})
		b.SkipFlush = skipFlush
		b.Password = "p"
		b.RCON = serveConsole(t, func(_ net.Conn, command string) string {
			if strings.HasPrefix(command, "save-all") {
				return "Unknown or incomplete command, see below for error"
			}
			return ""
		})
		outcome := b.Run(t.Context())
		if !strings.Contains(outcome.Error, "asleep or stopped") || !outcome.Saving {
			t.Errorf("got %+v", outcome)
		}
	}
}
