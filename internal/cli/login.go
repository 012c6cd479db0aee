package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cli/browser"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/visible"
)

// loginFlags are what `server login` and `server logout` can say.
type loginFlags struct {
	admin.LoginRequest
	grant, upstream string
	port            uint16
}

func (a *app) loginCommands() []*cobra.Command {
	f := &loginFlags{}
	login := a.operate(&cobra.Command{
		Use:   "login (NAME | --upstream URL)",
		Short: "Log in to a server, by OAuth or with a token",
		Long: `Open a browser to sign in. The tokens are sealed and refreshed, and no agent gets them.
With --upstream the login is for run, call, scan and protect with that URL.`,
		Example: `  sluice server login tracker
  sluice server login tracker --client-credentials --client-id ci --client-secret @secret.txt
  sluice server login github --grant alice --with-token @token.txt`,
		Args: cobra.MaximumNArgs(1),
	}, f.logIn)
	flags := login.Flags()
	flags.StringVar(&f.ID, "client-id", "", "the `ID` of a client that is registered already, or the URL of its metadata (default: register one)")
	flags.StringVar(&f.Secret, "client-secret", "", "its secret, from `@FILE` or @env:VARIABLE")
	flags.StringVar(&f.Key, "client-key", "", "or its private key, from this PEM `FILE`")
	flags.BoolVar(&f.Credentials, "client-credentials", false, "sign in as the client itself, with no browser")
	flags.StringSliceVar(&f.Scopes, "scope", nil, "ask for this `SCOPE` (default: those that the server names)")
	flags.Uint16Var(&f.port, "callback-port", 0, "the `PORT` of the redirect URL, http://127.0.0.1:PORT/callback (default: any that is free)")
	flags.StringVar(&f.Token, "with-token", "", "take a token as it is, from `@FILE`, @- for stdin, or @env:VARIABLE")
	logout := a.operate(&cobra.Command{Use: "logout (NAME | --upstream URL)", Short: "Forget a login to a server", Args: cobra.MaximumNArgs(1)}, f.logOut)
	for _, cmd := range []*cobra.Command{login, logout} {
		cmd.Flags().StringVar(&f.grant, "grant", "", "the `NAME` of the grant whose own login it is, for a server with --per-caller")
		cmd.Flags().StringVar(&f.upstream, "upstream", "", "the `URL` of a server that is not registered; or @FILE, or @env:VARIABLE")
	}
	return []*cobra.Command{login, logout}
}

// readSecret keeps a secret off the command line, which shows in ps.
func readSecret(flag string, value *string) (err error) {
	if name, isVariable := strings.CutPrefix(*value, variableMark); isVariable {
		*value, err = variable(name)
	} else if strings.HasPrefix(*value, "@") {
		*value, err = expandOne(*value, "the secret")
	} else if *value != "" {
		err = usagef("--%s takes @FILE or @env:VARIABLE, since a command line shows in ps", flag)
	}
	return err
}

func (f *loginFlags) target(o *operation) (t admin.LoginTarget, err error) {
	if (len(o.args) == 1) == (f.upstream != "") || f.upstream != "" && (f.grant != "" || o.isRemote()) {
		return t, usagef("name a registered server; or give --upstream URL, which takes neither --grant nor --url")
	} else if f.upstream == "" {
		return admin.LoginTarget{Server: o.args[0], Grant: f.grant}, nil
	}
	if t.Upstream, err = readURL(f.upstream); err == nil {
		err = transport.Target{URL: t.Upstream}.Check()
	}
	return t, err
}

func (f *loginFlags) logIn(o *operation) error {
	t, err := f.target(o)
	if err = cmp.Or(err, readSecret("client-secret", &f.Secret), readSecret("with-token", &f.Token)); err == nil && f.Key != "" {
		f.Key, err = readText(strings.TrimPrefix(f.Key, "@"))
	}
	if err != nil {
		return err
	}
	login, err := o.signIn(o.ctx, o.conn, t, f.LoginRequest, callback{f.port, isTerminal(o.stdin)})
	if err != nil {
		return err
	}
	return show(o, login, "Logged in to "+describeLoginTarget(t)+".")
}

func (f *loginFlags) logOut(o *operation) error {
	t, err := f.target(o)
	var login store.Login
	if err == nil && t.Upstream != "" {
		login, err = o.conn.Local.LogOut(t)
	} else if err == nil {
		login, err = api.LogOut.Call(o.ctx, o.conn, api.LoginOf{Named: o.named(), Grant: t.Grant})
	}
	if err != nil {
		return err
	}
	return show(o, login, "Logged out of "+describeLoginTarget(t)+".")
}

func describeLoginTarget(t admin.LoginTarget) string {
	if t.Grant != "" {
		return t.Server + ", for the grant " + t.Grant
	}
	return cmp.Or(t.Server, transport.Target{URL: t.Upstream}.Masked().URL)
}

// A callback is how the browser's answer comes back.
type callback struct {
	port   uint16
	pasted bool // also from stdin, for a browser on another machine
}

// signIn takes a login through the browser, if it needs one.
func (a *app) signIn(ctx context.Context, conn api.Conn, t admin.LoginTarget, request admin.LoginRequest, back callback) (login store.Login, err error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", back.port))
	if err != nil {
		return login, fmt.Errorf("%w; choose another --callback-port", err)
	}
	defer listener.Close()
	request.Redirect = "http://" + listener.Addr().String() + "/callback"
	var begun admin.BegunLogin
	if conn.Remote == nil {
		begun, err = conn.Local.BeginLogin(ctx, t, request)
	} else {
		begun, err = api.BeginLogin.Call(ctx, conn, api.NewLogin{LoginOf: api.LoginOf{Named: api.Named{Name: t.Server}, Grant: t.Grant}, LoginRequest: request})
	}
	if err != nil {
		return login, err
	} else if begun.Login != nil {
		return *begun.Login, nil
	}
	fmt.Fprintf(a.stderr, "To sign in to %s, open:\n\n  %s\n\n", describeLoginTarget(t), visible.Line(begun.URL))
	query, err := a.awaitBrowser(ctx, listener, begun.URL, back.pasted)
	if err != nil {
		return login, err
	}
	return api.FinishLogin.Call(ctx, conn, api.LoginAnswer{Flow: begun.Flow, Query: query})
}

// awaitBrowser returns the query of the first answer that has the address's state.
func (a *app) awaitBrowser(ctx context.Context, listener net.Listener, address string, pasted bool) (string, error) {
	begun, err := url.Parse(address)
	if err != nil || begun.Scheme != "https" && begun.Scheme != "http" {
		return "", errors.New("the address to sign in at is not a web page's")
	}
	answers := make(chan string, 1)
	take := func(u *url.URL) bool {
		if u == nil || u.Query().Get("state") != begun.Query().Get("state") {
			return false
		}
		select {
		case answers <- u.RawQuery:
		default:
		}
		return true
	}
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if take(r.URL) {
			fmt.Fprintln(w, "Sluice has the answer, and your terminal says how it went. You can close this page.")
		} else {
			http.NotFound(w, r)
		}
	})}
	go server.Serve(listener) //nolint:errcheck // Shutdown ends it
	defer func() {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(last) // a browser's spare connection is not worth a wait
	}()
	go openBrowser(address)
	if pasted {
		fmt.Fprintln(a.stderr, "If the browser is on another machine, its last page will not load: paste that page's address here.")
		go func() { // ends with the process
			for lines := bufio.NewScanner(a.stdin); lines.Scan(); {
				if u, _ := url.Parse(strings.TrimSpace(lines.Text())); !take(u) {
					fmt.Fprintln(a.stderr, "That is not the address that this sign-in led to.")
				}
			}
		}()
	}
	select {
	case query := <-answers:
		return query, nil
	case <-time.After(admin.LinkLife):
	case <-ctx.Done():
	}
	return "", errors.New("the browser did not come back, so there is no login")
}

// openBrowser may fail: the address is on the screen too.
func openBrowser(address string) {
	if command := strings.Fields(os.Getenv("BROWSER")); len(command) > 0 {
		_ = exec.Command(command[0], append(command[1:], address)...).Run()
		return
	}
	browser.Stdout, browser.Stderr = io.Discard, io.Discard // stdout may be a client's
	_ = browser.OpenURL(address)
}
