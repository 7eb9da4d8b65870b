package worldsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"skerry.dev/skerry/internal/minecraft/world"
)

// settleTime is how long after a change of a file another may leave its stamp as it is. Clocks have a grain of up to 2 s,
// and a write to a mapped page shows only once the kernel has stored that page, which takes it about half a minute.
const settleTime = time.Minute

// pass makes the receiver's copy equal to the world, as far as the game holds still.
type pass struct {
	*connection
	// last is true if the game had stopped before the pass began.
	last bool
	sent int64
}

// source is one volume, as a pass has found it.
type source struct {
	tree
	number  int
	entries []entry
}

func (p *pass) run(ctx context.Context) error {
	var sources []source
	var sizes []size
	for number, volume := range p.job.Volumes {
		source, err := p.list(ctx, number)
		if err != nil {
			return cannotRead(volume, err)
		}
		defer source.root.Close()
		sources = append(sources, source)
		sizes = append(sizes, sizeOf(source.entries))
	}
	p.state.setTotal(totalBytes(sizes))
	if err := p.request(ctx, message{Kind: kindBegin, Sizes: sizes}, kindOK); err != nil {
		return err
	}
	recovery := time.AfterFunc(p.timing.recovery, p.state.recovered)
	defer recovery.Stop()
	for _, source := range sources {
		if err := p.sendVolume(ctx, source); err != nil {
			return cannotRead(p.job.Volumes[source.number], err)
		}
	}
	if err := p.end(ctx); err != nil {
		return err
	}
	p.state.recovered()
	return nil
}

func cannotRead(volume Volume, err error) error {
	if isLinkError(err) {
		return err
	}
	return fmt.Errorf("the source cannot send %s: %w", volume.Name, err)
}

func (p *pass) list(ctx context.Context, number int) (source, error) {
	root, err := os.OpenRoot(p.job.Volumes[number].Dir)
	if err != nil {
		return source{}, err
	}
	files := tree{root: root, live: !p.last}
	entries, err := files.list(ctx)
	if world.Swapping(root) {
		err = errors.New("a restore or an import has not finished there, so it holds only a part of a world: run that again")
	}
	if err != nil {
		root.Close()
		return source{}, err
	}
	return source{tree: files, number: number, entries: entries}, nil
}

func (p *pass) end(ctx context.Context) error {
	orders, _ := p.state.orders()
	p.last = p.last && orders.Finish
	end := message{Kind: kindEnd, Last: p.last}
	for _, held := range p.held {
		end.Digests = append(end.Digests, held.digest())
	}
	if p.last {
		return p.request(ctx, end, kindVerified)
	}
	return p.request(ctx, end, kindOK)
}

func (p *pass) sendVolume(ctx context.Context, from source) error {
	held := p.held[from.number]
	for _, name := range outdated(held, from.entries) {
		if err := p.send(ctx, message{Kind: kindRemove, Volume: from.number, Entry: entry{Name: name}}); err != nil {
			return err
		}
		delete(held, name)
	}
	for _, listed := range from.entries {
		if err := p.sendEntry(ctx, from, listed); err != nil {
			return err
		}
	}
	return nil
}

// outdated returns the held names that are gone, or of another type now. A folder comes after what is in it.
func outdated(held index, entries []entry) []string {
	stays := make(map[string]bool, len(entries))
	for _, listed := range entries {
		stays[listed.Name] = held[listed.Name].Mode.Type() == listed.Mode.Type()
	}
	var names []string
	for name := range held {
		if !stays[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	slices.Reverse(names)
	return names
}

func (p *pass) sendEntry(ctx context.Context, from source, listed entry) error {
	held, isHeld := p.held[from.number][listed.Name]
	current := listed
	if isHeld && p.isUnchanged(held, listed) {
		current.Hashes = held.Hashes
		current.settled = held.settled
	} else if listed.Mode.IsRegular() {
		file, opened, err := from.open(listed.Name)
		if err != nil && from.wasOvertaken(listed, err) {
			return nil
		}
		if err != nil {
			return err
		}
		defer file.Close()
		current = opened
		if err := p.sendBlocks(ctx, from.number, file, &current, held.Hashes); err != nil {
			return err
		}
	}
	p.held[from.number][listed.Name] = current
	if isHeld && held.sameContent(current) && held.sameAttributes(current) {
		return nil
	}
	current.Hashes = nil
	return p.send(ctx, message{Kind: kindEntry, Volume: from.number, Entry: current})
}

// isUnchanged is true for a file that this pass need not read. Only the last pass has to be sure of that.
func (p *pass) isUnchanged(held, listed entry) bool {
	canWait := !p.last && !hasSettled(listed.stamp)
	return held.stamp == listed.stamp && (held.settled || canWait)
}

func hasSettled(s stamp) bool { return time.Since(time.Unix(0, s.changeTime)) > settleTime }

// sendBlocks reads a file, sends the blocks whose hashes are not those held, and records in e what it has read.
func (p *pass) sendBlocks(ctx context.Context, volume int, file *os.File, e *entry, held []uint64) error {
	e.settled = hasSettled(e.stamp)
	e.Hashes = make([]uint64, 0, len(held))
	for offset := int64(0); offset < e.Size; offset += chunkSize {
		if err := ctx.Err(); err != nil {
			return err
		}
		count, err := file.ReadAt(p.buffer[:min(chunkSize, e.Size-offset)], offset)
		if errors.Is(err, io.EOF) {
			e.Size = offset + int64(count)
		} else if err != nil {
			return err
		}
		p.state.worked()
		first := len(e.Hashes)
		e.Hashes = appendHashes(e.Hashes, p.buffer[:count])
		for _, changed := range changedSpans(e.Hashes[first:], held[min(first, len(held)):]) {
			data := p.buffer[changed.from:min(changed.to, count)]
			if err := p.sendData(ctx, volume, e.Name, offset+int64(changed.from), data); err != nil {
				return err
			}
		}
	}
	return p.checkAtRest(file, *e)
}

// checkAtRest fails if the last pass has read a file while it was written to.
func (p *pass) checkAtRest(file *os.File, e entry) error {
	if !p.last {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if stampOf(info) != e.stamp {
		return fmt.Errorf("%s is still being written to, although the game has stopped: stop the other pods that use the volume", e.Name)
	}
	return nil
}

func changedSpans(hashes, held []uint64) []span {
	return spansOf(len(hashes), func(block int) bool { return block >= len(held) || held[block] != hashes[block] })
}

func (p *pass) sendData(ctx context.Context, volume int, name string, offset int64, data []byte) error {
	for len(data) > 0 {
		piece := data[:min(len(data), p.pacer.pieceSize())]
		if err := p.send(ctx, message{Kind: kindData, Volume: volume, Entry: entry{Name: name}, Offset: offset, data: piece}); err != nil {
			return err
		}
		offset += int64(len(piece))
		data = data[len(piece):]
	}
	return nil
}

// send keeps to the ordered rate.
func (p *pass) send(ctx context.Context, m message) error {
	const fieldBytes = 32
	bytes := int64(fieldBytes + len(m.Entry.Name) + len(m.Entry.Target) + len(m.data))
	p.sent += bytes
	if p.pacer.wait(ctx, bytes) {
		return p.link.sendNow(m)
	}
	return p.link.send(m)
}
