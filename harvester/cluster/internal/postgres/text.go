package postgres

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/stdlib"
)

// storable escapes, as in a URL, the bytes that PostgreSQL takes in no text.
func storable(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if c == 0 || c == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, "%%%02X", text[0])
		} else {
			out.WriteRune(c)
		}
		text = text[size:]
	}
	return out.String()
}

// A storableConnector makes connections that pass every string argument through storable.
type storableConnector struct{ driver.Connector }

func (c storableConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return storableConn{conn.(*stdlib.Conn)}, nil
}

type storableConn struct{ *stdlib.Conn }

func (storableConn) CheckNamedValue(arg *driver.NamedValue) error {
	if text, isText := arg.Value.(string); isText {
		arg.Value = storable(text)
	}
	return nil
}
