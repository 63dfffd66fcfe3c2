package simweb

import (
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// answerNames is the name server. It ends when its socket is closed.
func (w *Web) answerNames() {
	for packet := make([]byte, 1500); ; {
		size, client, err := w.nameServer.ReadFrom(packet)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(packet[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		if reply, err := w.answer(query).Pack(); err == nil {
			_, _ = w.nameServer.WriteTo(reply, client) // the client asks again
		}
	}
}

func (w *Web) answer(query dnsmessage.Message) *dnsmessage.Message {
	question := query.Questions[0]
	reply := &dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true}, Questions: query.Questions}
	switch h := w.byName[strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))]; {
	case h == nil:
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 3600},
			Body:   &dnsmessage.AResource{A: h.server.address.As4()},
		}}
	}
	return reply
}
