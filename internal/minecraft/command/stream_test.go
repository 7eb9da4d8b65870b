package command

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAStreamArrivesWholeOrIsKnownToBeCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		message := rapid.String().Draw(t, "message")
		data := bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "data"), rapid.SampledFrom([]int{1, 40_000}).Draw(t, "times"))
		outcome := rapid.SampledFrom([]error{nil, errors.New("no room")}).Draw(t, "outcome")
		var wire bytes.Buffer
		sender := NewStream(&wire)
		sendErr := sender.Send(message)
		_, writeErr := sender.Write(data)
		if err := errors.Join(sendErr, writeErr, sender.End(outcome)); err != nil {
			t.Fatal(err)
		}
		isCut := rapid.Bool().Draw(t, "cut")
		if isCut {
			wire.Truncate(rapid.IntRange(0, wire.Len()-1).Draw(t, "length"))
		}

		receiver := NewStream(&wire)
		var gotMessage string
		_ = receiver.Receive(&gotMessage) // The next read fails the same way.
		gotData, err := io.ReadAll(receiver)
		switch {
		case isCut:
			if !errors.Is(err, ErrCut) || errors.Is(err, io.EOF) {
				t.Fatalf("a cut stream ended with %v", err)
			}
		case gotMessage != message || !bytes.Equal(gotData, data):
			t.Fatalf("got %q and %d bytes", gotMessage, len(gotData))
		case (err == nil) != (outcome == nil) || (err != nil && err.Error() != outcome.Error()):
			t.Fatalf("ended with %v, want %v", err, outcome)
		}
	})
}

func TestAHugeFrameIsRefusedBeforeItIsRead(t *testing.T) {
	_, err := NewStream(bytes.NewBufferString("b\xff\xff\xff\xff")).Read(make([]byte, 1))
	if err == nil || !strings.Contains(err.Error(), "the limit is") {
		t.Errorf("got %v", err)
	}
}
