package content

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"skerry.dev/skerry/internal/version"
)

const (
	// maxSilence ends a download that stands still. A slow one may take as long as it needs.
	maxSilence   = 30 * time.Second
	maxRedirects = 10
)

var (
	errSilent    = fmt.Errorf("it has sent nothing for %s", maxSilence)
	errRedirects = errors.New("it redirects too often")
	errTooLong   = errors.New("its answer is too long")
)

var httpClient = &http.Client{
	// Without compression, the bytes are those that the user took the checksum of.
	Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true},
	CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		next.Header.Del("Referer") // It would show the next host a token in the address.
		if len(earlier) >= maxRedirects {
			return errRedirects
		}
		return nil
	},
}

// checksum is a SHA-256, or Modrinth's SHA-512, in hexadecimal.
type checksum string

func (c checksum) newHash() hash.Hash {
	if len(c) == hex.EncodedLen(sha512.Size) {
		return sha512.New()
	}
	return sha256.New()
}

func (c checksum) matches(h hash.Hash) bool {
	return strings.EqualFold(string(c), hex.EncodeToString(h.Sum(nil)))
}

// source is where one exact file can be had.
type source struct {
	url      string
	checksum checksum
}

func (s source) copyTo(ctx context.Context, out io.Writer) error {
	received := s.checksum.newHash()
	if err := get(ctx, s.url, io.MultiWriter(out, received)); err != nil {
		return err
	}
	if !s.checksum.matches(received) {
		return fmt.Errorf("its checksum is %x, and not the pinned one: check that the address leads to the file itself", received.Sum(nil))
	}
	return nil
}

// get copies what an address holds to out.
func get(ctx context.Context, address string, out io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(maxSilence, func() { cancel(errSilent) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("its address is malformed: correct it")
	}
	request.Header.Set("User-Agent", "skerry/"+version.Version)
	host := request.URL.Host
	response, err := httpClient.Do(request)
	if err != nil {
		return transferError(host, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %d %s: check the entry in the spec", host, response.StatusCode, http.StatusText(response.StatusCode))
	}
	_, err = io.Copy(timerWriter{out: out, timer: silence}, response.Body)
	if err != nil {
		return transferError(host, err)
	}
	return nil
}

// timerWriter starts a timer anew at each write.
type timerWriter struct {
	out   io.Writer
	timer *time.Timer
}

func (w timerWriter) Write(data []byte) (int, error) {
	w.timer.Reset(maxSilence)
	return w.out.Write(data)
}

// transferError passes on only the causes that are known to quote neither an address nor an answer.
func transferError(host string, err error) error {
	if disk, onDisk := errors.AsType[*fs.PathError](err); onDisk {
		return fmt.Errorf("storing it: %w", disk.Err)
	}
	cause := errors.New("its answer is not valid HTTP")
	for _, known := range []error{errSilent, errRedirects, errTooLong, context.Canceled, io.ErrUnexpectedEOF, io.EOF} {
		if errors.Is(err, known) {
			cause = known
		}
	}
	if network, found := errors.AsType[*net.OpError](err); found {
		cause = network
	}
	if certificate, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		cause = certificate
	}
	return fmt.Errorf("the download from %s fails (%w): check the address, and that the pod can reach it", host, cause)
}
