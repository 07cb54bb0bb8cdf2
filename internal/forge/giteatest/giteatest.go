// Package giteatest runs a real Gitea on loopback for a test.
package giteatest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/testing/testkit"
)

const password = "a-made-up-password"

// Server is a running Gitea. Starting one takes seconds, so let subtests share it.
type Server struct {
	// URL is the value for GITEA_URL. Token belongs to User, an administrator.
	URL, User, Token string
	// Client is logged in as User.
	Client *gitea.Client

	tokens map[string]string // by user
	direct string            // URL, or what is behind front
	front  *front
}

// Start runs Gitea until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartUnder(t, "")
}

// StartUnder is Start for a Gitea under a sub-path, such as "/git".
func StartUnder(t testing.TB, subPath string) *Server {
	t.Helper()
	return start(t, subPath, nil)
}

func start(t testing.TB, subPath string, front *front) *Server {
	t.Helper()
	program, dir := testkit.Need(t, "gitea"), t.TempDir()
	me, err := user.Current()
	testkit.Must(t, err)
	port := freePort(t)
	host := fmt.Sprint("127.0.0.1:", port)
	s := &Server{URL: "http://" + host + subPath, User: "pat", tokens: map[string]string{}, front: front}
	if s.direct = s.URL; front != nil {
		s.URL = front.serve(t, host)
	}
	testkit.Write(t, dir, testkit.Files{"app.ini": fmt.Sprintf(settings, me.Username, dir, port, s.URL, subPath != "", s.direct)})

	log, err := os.Create(filepath.Join(dir, "output.log"))
	testkit.Must(t, err)
	defer log.Close()
	// The shell ends Gitea when its input closes, even if the test crashes.
	cmd := exec.Command("sh", "-c", `exec 3<&0; "$0" web --config "$HOME/app.ini" & pid=$!; (read -r _ <&3; kill -9 $pid) & wait $pid`, program)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + me.Username, "GITEA_WORK_DIR=" + dir, "GITEA_CUSTOM=" + dir}
	input, err := cmd.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is killed, so it always fails
		close(exited)
	}()
	t.Cleanup(func() {
		input.Close()
		<-exited
		// A git that Gitea started may write for a moment longer.
		for try := 0; os.RemoveAll(dir) != nil && try < 50; try++ {
			time.Sleep(100 * time.Millisecond)
		}
	})
	Eventually(t, "Gitea to start", func() bool {
		select {
		case <-exited:
			output, _ := os.ReadFile(log.Name())
			t.Fatalf("Gitea did not start:\n%s", output)
		default:
		}
		reply, err := http.Get(s.direct + "/api/v1/version")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})

	s.Token = s.AddUser(t, s.User) // the first to sign up administers
	s.Client = s.client(t, gitea.SetToken(s.Token))
	return s
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (s *Server) client(t testing.TB, login gitea.ClientOption) *gitea.Client {
	t.Helper()
	client, err := gitea.NewClient(s.direct, login, gitea.SetGiteaVersion(""))
	testkit.Must(t, err)
	return client
}

// AddUser signs a user up, and returns a token with every scope.
func (s *Server) AddUser(t testing.TB, name string) (token string) {
	t.Helper()
	reply, err := http.PostForm(s.URL+"/user/sign_up", url.Values{
		"user_name": {name}, "email": {name + "@example.com"}, "password": {password}, "retype": {password},
	})
	testkit.Must(t, err)
	reply.Body.Close()
	s.tokens[name] = s.NewToken(t, name, gitea.AccessTokenScopeAll)
	return s.tokens[name]
}

// NewToken returns another token of a user.
func (s *Server) NewToken(t testing.TB, name string, scopes ...gitea.AccessTokenScope) string {
	t.Helper()
	token, _, err := s.client(t, gitea.SetBasicAuth(name, password)).CreateAccessToken(
		gitea.CreateAccessTokenOption{Name: fmt.Sprint(time.Now().UnixNano()), Scopes: scopes})
	testkit.Must(t, err)
	return token.Token
}

// Env returns the settings that point mm at this Gitea.
func (s *Server) Env() []string {
	return []string{"GITEA_URL=" + s.URL, "GITEA_TOKEN=" + s.Token}
}

// Get returns a page as User sees it, and fails the test unless it is found.
// Gitea takes a token for its API and raw files; other pages must be public.
func (s *Server) Get(t testing.TB, address string) string {
	t.Helper()
	if !strings.HasPrefix(address, s.URL+"/") {
		t.Fatalf("%s is not on the Gitea at %s", address, s.URL)
	}
	return string(send(t, http.MethodGet, address, http.Header{"Authorization": {"token " + s.Token}}, nil))
}

// send returns a reply's body, and fails the test unless its status is 200 or 201.
func send(t testing.TB, method, address string, header http.Header, body []byte) []byte {
	t.Helper()
	request, err := http.NewRequest(method, address, bytes.NewReader(body))
	testkit.Must(t, err)
	request.Header = header
	reply, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusCreated {
		t.Fatalf("%s %s: %s %.500s, %v", method, address, reply.Status, data, err)
	}
	return data
}

// settings keep Gitea to its folder and to loopback.
const settings = `RUN_USER = %[1]s
WORK_PATH = %[2]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[3]d
ROOT_URL = %[4]s/
LOCAL_ROOT_URL = %[6]s/
USE_SUB_URL_PATH = %[5]t
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = %[2]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[actions]
ENABLED = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
`
