package postgres

import (
	"context"
	"database/sql/driver"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A storableConnector makes connections that pass every string argument through database.Storable.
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
		arg.Value = database.Storable(text)
	}
	return nil
}
