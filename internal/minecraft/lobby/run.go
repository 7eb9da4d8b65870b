package lobby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// DataDir is the folder in which the lobby's image keeps its world, as the itzg/minecraft-server image does.
const DataDir = "/data"

// Run serves a lobby until ctx ends or RCON says "stop". It takes its settings from the variables
// that the itzg/minecraft-server image reads. RCON is on only if a password is given.
// The world is saved in dataDir, if there is such a folder.
func Run(ctx context.Context, dataDir string) error {
	maxPlayers, err := strconv.ParseInt(getenv("MAX_PLAYERS", "20"), 10, 32)
	if err != nil {
		return fmt.Errorf("MAX_PLAYERS: %w", err)
	}
	password, err := rconPassword()
	if err != nil {
		return err
	}
	l := &Lobby{MOTD: getenv("MOTD", "A Skerry lobby"), MaxPlayers: int32(maxPlayers)}
	if err := l.openWorld(dataDir); err != nil {
		return err
	}
	if err := l.listenAndServe(ctx, password); err != nil {
		return err
	}
	if err := l.world.save(); err != nil {
		return fmt.Errorf("saving the world: %w", err)
	}
	return nil
}

func (l *Lobby) openWorld(dataDir string) error {
	if _, err := os.Stat(dataDir); errors.Is(err, fs.ErrNotExist) {
		fmt.Println("There is no data folder, so the world is not saved")
		return nil
	}
	return errors.Join(l.world.open(dataDir), l.access.open(dataDir))
}

// listenAndServe returns once neither a player nor the console can change the world any more.
func (l *Lobby) listenAndServe(ctx context.Context, password string) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { l.world.autosave(ctx, time.Tick(autosaveInterval)) })
	rconDisabled := strings.EqualFold(os.Getenv("ENABLE_RCON"), "false")
	if password != "" && !rconDisabled {
		listener, err := listen(ctx, getenv("RCON_PORT", "25575"))
		if err != nil {
			return err
		}
		background.Go(func() { l.ServeConsole(ctx, listener, password, stop) })
	}

	listener, err := listen(ctx, getenv("SERVER_PORT", "25565"))
	if err != nil {
		return err
	}
	fmt.Printf("Minecraft %s lobby listening on %s\n", gameVersion, listener.Addr())
	l.Serve(ctx, listener)
	return nil
}

func getenv(name, fallback string) string { return cmp.Or(os.Getenv(name), fallback) }

func rconPassword() (string, error) {
	path := os.Getenv("RCON_PASSWORD_FILE")
	if path == "" {
		return os.Getenv("RCON_PASSWORD"), nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("RCON_PASSWORD_FILE: %w", err)
	}
	return strings.TrimSpace(string(content)), nil
}

func listen(ctx context.Context, port string) (net.Listener, error) {
	var config net.ListenConfig
	return config.Listen(ctx, "tcp", net.JoinHostPort(os.Getenv("SERVER_IP"), port))
}
