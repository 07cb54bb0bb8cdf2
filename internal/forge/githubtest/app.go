package githubtest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// App is a GitHub App named mm-test. It has one installation for each owner,
// numbered from 1, which covers each repository that is not excluded.
type App struct {
	// ID and Key are the values for GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.
	ID, Key string

	server   *Server
	public   *rsa.PublicKey
	life     time.Duration
	tokens   []appToken
	excluded []*Repo
}

type appToken struct {
	text, owner string
	expires     time.Time
}

var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// App registers the server's App, whose tokens last for life. GitHub's last an hour.
func (s *Server) App(t testing.TB, life time.Duration) *App {
	t.Helper()
	key, err := appKey()
	testkit.Must(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	defer s.lock()()
	s.app = &App{ID: "4242", Key: string(text), server: s, public: &key.PublicKey, life: life}
	return s.app
}

// Env returns the settings that point mm at the server as this App, with no token.
func (a *App) Env() []string {
	return []string{"GITHUB_SERVER_URL=" + a.server.URL, "GITHUB_API_URL=" + a.server.API, "GITHUB_TOKEN=", "GITHUB_APP_ID=" + a.ID, "GITHUB_APP_PRIVATE_KEY=" + a.Key}
}

// Exclude takes a repository out of its owner's installation.
func (a *App) Exclude(repo *Repo) {
	defer a.server.lock()()
	a.excluded = append(a.excluded, repo)
}

// Expire ends every token that has been issued.
func (a *App) Expire() {
	defer a.server.lock()()
	for i := range a.tokens {
		a.tokens[i].expires = time.Time{}
	}
}

// Tokens returns those issued so far, oldest first.
func (a *App) Tokens() []string {
	defer a.server.lock()()
	return phrase.Each(a.tokens, func(token appToken) string { return token.text })
}

// signed reports whether a JWT is the App's, and within GitHub's ten minutes.
func (a *App) signed(text string) bool {
	if a == nil {
		return false
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(text, &claims, func(*jwt.Token) (any, error) { return a.public, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(a.ID), jwt.WithExpirationRequired(), jwt.WithIssuedAt())
	return err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

// access says whether a token is good, and whether it reaches a repository's private side.
func (s *Server) access(token string, repo *Repo) (good, reaches bool) {
	if token == s.Token && s.options.Token == "" || token == s.options.Token && token != "" {
		return true, repo != nil
	}
	if s.app != nil {
		for _, issued := range s.app.tokens {
			if issued.text == token && time.Now().Before(issued.expires) {
				return true, repo != nil && strings.EqualFold(repo.owner, issued.owner) && !slices.Contains(s.app.excluded, repo)
			}
		}
	}
	return false, false
}

func getApp(call) (int, any) {
	return http.StatusOK, object{"slug": "mm-test", "owner": object{"login": Login}}
}

func getInstallation(c call) (int, any) {
	at := slices.Index(c.server.owners, strings.ToLower(c.PathValue("owner")+c.PathValue("org")+c.PathValue("username")))
	if at < 0 || slices.Contains(c.server.app.excluded, c.repo) {
		return problem(http.StatusNotFound, "Not Found")
	}
	return http.StatusOK, object{"id": at + 1}
}

func createToken(c call) (int, any) {
	id, _ := strconv.Atoi(c.PathValue("installation_id"))
	if id < 1 || id > len(c.server.owners) {
		return problem(http.StatusNotFound, "Not Found")
	}
	token := appToken{"ghs_" + rand.Text(), c.server.owners[id-1], time.Now().Add(c.server.app.life)}
	c.server.app.tokens = append(c.server.app.tokens, token)
	return http.StatusCreated, object{"token": token.text, "expires_at": token.expires.UTC().Format(time.RFC3339)}
}
