package mcproto

import (
	"bufio"
	"fmt"
)

const (
	// LoginPluginProtocol is that of 1.13, from which a client answers every login plugin request, also on an unknown channel.
	LoginPluginProtocol = 393

	loginPluginRequest  = 0x04
	loginPluginResponse = 0x02
)

// LoginPluginRequest has no data.
func LoginPluginRequest(messageID int32, channel string) Packet {
	return Packet{ID: loginPluginRequest, Body: Body{}.VarInt(messageID).Text(channel)}
}

// ReadLoginPluginResponse reads one packet, which has to answer that request.
func ReadLoginPluginResponse(r *bufio.Reader, messageID int32) error {
	packet, err := Read(r, MaxHandshake)
	if err != nil {
		return err
	}
	fields := packet.Fields()
	answered := fields.VarInt()
	if packet.ID != loginPluginResponse || fields.Err() != nil || answered != messageID {
		return fmt.Errorf("%w: the packet does not answer the login plugin request", ErrMalformed)
	}
	return nil
}
