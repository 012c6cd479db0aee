package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"modernc.org/sqlite"
)

// A connection is the driver's own, with its statements kept prepared. Every
// call waits for a transaction on it, and database/sql would add a tenth to that.
//
// Arguments are int64, bool, string or []byte. It is not safe for concurrent use.
type connection struct {
	conn       driver.Conn
	statements map[string]statement
	arguments  []driver.NamedValue
}

type statement interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A scanner is a row, from a connection or from database/sql.
type scanner interface{ Scan(columns ...any) error }

func connect(db *sql.DB, path string) (*connection, error) {
	conn, err := db.Driver().Open(dsn(path))
	return &connection{conn: conn, statements: map[string]statement{}}, err
}

func (c *connection) close() error {
	var errs []error
	for _, s := range c.statements {
		errs = append(errs, s.Close())
	}
	c.statements = nil
	return errors.Join(append(errs, c.conn.Close())...)
}

func (c *connection) prepare(query string, args []driver.Value) (statement, []driver.NamedValue, error) {
	if c.statements == nil {
		return nil, nil, sql.ErrConnDone
	}
	s := c.statements[query]
	if s == nil {
		prepared, err := c.conn.Prepare(query)
		if err != nil {
			return nil, nil, err
		}
		s = prepared.(statement)
		c.statements[query] = s
	}
	c.arguments = c.arguments[:0]
	for i, arg := range args {
		c.arguments = append(c.arguments, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return s, c.arguments, nil
}

// change runs a statement or a script, and returns how many rows it changed.
func (c *connection) change(query string, args ...driver.Value) (int64, error) {
	s, arguments, err := c.prepare(query, args)
	if err != nil {
		return 0, err
	}
	defer clear(arguments)
	result, err := s.ExecContext(context.Background(), arguments)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (c *connection) run(query string, args ...driver.Value) error {
	_, err := c.change(query, args...)
	return err
}

// each calls visit for each row until it fails or returns errEnough.
func (c *connection) each(visit func(scanner) error, query string, args ...driver.Value) error {
	s, arguments, err := c.prepare(query, args)
	if err != nil {
		return err
	}
	rows, err := s.QueryContext(context.Background(), arguments)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil {
		r := row{values: make([]driver.Value, len(rows.Columns()))}
		if err = rows.Next(r.values); err == nil {
			err = visit(r)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// row returns a query's first row. Where there is none, Scan gives sql.ErrNoRows.
func (c *connection) row(query string, args ...driver.Value) scanner {
	var first scanner = row{err: sql.ErrNoRows}
	if err := c.each(func(r scanner) error { first = r; return errEnough }, query, args...); err != nil {
		return row{err: err}
	}
	return first
}

// dataVersion changes with every commit that this connection has made or seen.
func (c *connection) dataVersion() (uint32, error) {
	return c.conn.(sqlite.FileControl).FileControlDataVersion("main")
}

type row struct {
	values []driver.Value
	err    error
}

func (r row) Scan(columns ...any) error {
	for i, value := range r.values {
		ok := false
		switch column := columns[i].(type) {
		case *int64:
			*column, ok = value.(int64)
		case *string:
			*column, ok = value.(string)
		case *[]byte:
			*column, ok = value.([]byte)
		}
		if !ok {
			return fmt.Errorf("%w: column %d holds a %T", errDamaged, i+1, value)
		}
	}
	return r.err
}
