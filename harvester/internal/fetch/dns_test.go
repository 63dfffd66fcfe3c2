package fetch

import (
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/miekg/dns"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// hasAddress stands among the response codes for an answer that is not empty.
const hasAddress = -1

// nameServer answers on loopback with a code for each type of query.
func nameServer(t *testing.T, codes map[uint16]int) netip.AddrPort {
	t.Helper()
	socket, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	testkit.Must(t, err)
	started := make(chan struct{})
	server := &dns.Server{PacketConn: socket, NotifyStartedFunc: func() { close(started) }}
	server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		question := query.Question[0]
		reply := new(dns.Msg).SetRcode(query, max(codes[question.Qtype], dns.RcodeSuccess))
		reply.RecursionAvailable = true
		if codes[question.Qtype] == hasAddress {
			data := map[uint16]string{dns.TypeA: " A 203.0.113.1", dns.TypeAAAA: " AAAA 2001:db8::1"}
			record, _ := dns.NewRR(question.Name + data[question.Qtype])
			reply.Answer = []dns.RR{record}
		}
		_ = w.WriteMsg(reply)
	})
	go func() { _ = server.ActivateAndServe() }()
	<-started
	t.Cleanup(func() { _ = server.Shutdown() })
	return netip.MustParseAddrPort(socket.LocalAddr().String())
}

func TestAFailedQueryIsNotAMissingName(t *testing.T) {
	const empty, failure, missing = dns.RcodeSuccess, dns.RcodeServerFailure, dns.RcodeNameError
	tests := []struct {
		a, aaaa int
		want    string
	}{
		{failure, empty, "retried"},
		{empty, failure, "retried"},
		{dns.RcodeRefused, missing, "retried"},
		{missing, missing, "missing"},
		{empty, empty, "missing"},
		{hasAddress, failure, "found"},
		{empty, hasAddress, "found"},
		{failure, hasAddress, "found, for now"},
	}
	for _, tt := range tests {
		server := nameServer(t, map[uint16]int{dns.TypeA: tt.a, dns.TypeAAAA: tt.aaaa})
		names := newNameCache(Options{Network: systemNetwork(server), NameServer: server})
		addresses, lifetime, err := names.queryBothFamilies(t.Context(), "site.test")
		var got string
		switch {
		case errors.Is(err, ErrNoSuchName):
			got = "missing"
		case err != nil && !IsPermanent(err):
			got = "retried"
		case len(addresses) == 1 && lifetime == nameLifetime:
			got = "found"
		case len(addresses) == 1:
			got = "found, for now"
		}
		if got != tt.want {
			t.Errorf("A %d, AAAA %d: %q (%v, %v), want %q", tt.a, tt.aaaa, got, addresses, err, tt.want)
		}
	}
}
