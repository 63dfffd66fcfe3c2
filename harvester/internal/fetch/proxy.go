package fetch

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// ParseProxy reads [http://][USER:PASSWORD@]HOST[:PORT], or @FILE. Its error does not quote the text.
func ParseProxy(text string) (*url.URL, error) {
	text, err := fromFile(text)
	if err != nil {
		return nil, fmt.Errorf("--proxy: %w", err)
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Scheme != "http" || proxy.Hostname() == "" || strings.Trim(proxy.Path, "/") != "" {
		return nil, errors.New("--proxy is not an HTTP proxy; write it like http://proxy.example:3128, with any USER:PASSWORD@ before the host")
	}
	return proxy, nil
}

func basicCredentials(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func addProxyLogin(header http.Header, proxy *url.URL) {
	if proxy.User == nil {
		return
	}
	password, _ := proxy.User.Password()
	header.Set("Proxy-Authorization", basicCredentials(proxy.User.Username(), password))
}

func proxyRefusal(status int) error {
	err := fmt.Errorf("the proxy answered HTTP %d", status)
	if status == http.StatusProxyAuthRequired {
		return Permanent(fmt.Errorf("%w; give its user and password in --proxy", err))
	}
	return err
}

// dialProxy also has the proxy open a tunnel, if u needs one.
func (d *dialer) dialProxy(ctx context.Context, u *url.URL) (net.Conn, error) {
	socket, err := d.dial(ctx, net.JoinHostPort(d.proxy.Hostname(), weburl.Port(d.proxy)))
	if err != nil {
		return nil, fmt.Errorf("connecting to the proxy: %w", err)
	}
	if u.Scheme == "https" {
		stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
		defer stop()
		if err := d.tunnel(socket, net.JoinHostPort(u.Hostname(), weburl.Port(u))); err != nil {
			_ = socket.Close()
			return nil, err
		}
	}
	return socket, nil
}

func (d *dialer) tunnel(socket net.Conn, target string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{"User-Agent": {d.userAgent}}}
	addProxyLogin(req.Header, d.proxy)
	if err := socket.SetDeadline(time.Now().Add(connectTimeout)); err != nil {
		return err
	}
	if err := req.Write(socket); err != nil {
		return err
	}
	// In TLS the client speaks first, so nothing can be buffered past this reply.
	head, err := httpmsg.ReadHead(bufio.NewReader(io.LimitReader(socket, maxHeadSize)))
	if err != nil {
		return fmt.Errorf("reading the proxy's answer: %w", err)
	}
	if head.Oddities.Has(httpmsg.NoStatusLine) {
		return errors.New("the proxy's answer is not HTTP")
	}
	if head.Status != http.StatusOK {
		return proxyRefusal(head.Status)
	}
	return socket.SetDeadline(time.Time{})
}
