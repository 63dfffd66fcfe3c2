package docroot_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func rootWith(t *testing.T, names ...string) *docroot.Root {
	t.Helper()
	files := testkit.Files{}
	for _, name := range names {
		files[name] = "x"
	}
	return &docroot.Root{Dir: files.Write(t, t.TempDir())}
}

func TestLogsBackupsAndCopiesAreLeftOutUnlessIncluded(t *testing.T) {
	names := strings.Fields(`wp-config.php.txt wp-config.php_bak wp-config.php.1 wp-config.php-old wp-config.php2 wp-config.txt wp-config-copy.txt
		a/settings.php.dist index.phps env.env.local dump.sql.1 htaccess.txt docker-compose.yml secrets.json php.ini site.css.bak2 index.html_old
		debug.log error_log a/php_errorlog access.log.1 error.log.2.gz access_log-20260101 Debug.LOG.txt
		backup_2026-01-01-0000_Town_0123456789ab-db.gz site-backup.tar.gz backups/2026.zip public_html.zip db.tgz town.wpress updraft/log.1234.txt
		uploads/wp-personal-data-exports/wp-personal-data-file-abc.zip`)
	root := rootWith(t, names...)
	for _, name := range names {
		root.Rules.Include = nil
		if _, err := root.Admit(name); !docroot.IsExclusion(err) {
			t.Errorf("Admit(%q): %v, want an exclusion", name, err)
		}
		root.Rules.Include = docroot.Globs{"/" + name, "wp-personal-data-exports"}
		if _, err := root.Admit(name); err != nil {
			t.Errorf("Admit(%q) with include: %v", name, err)
		}
	}
}

func TestOrdinaryNamesThatResembleThoseAreAdmitted(t *testing.T) {
	names := strings.Fields(`changelog changelog.txt blog catalog.json login.html backup/index.html how-to-backup.pdf editing-wp-config.php.html
		release-1.2.tar.gz tool-1.0.20260101 feedback.zip dbus.tar.gz town-old config.json settings.json app.js.map library/os.html.txt log.js`)
	root := rootWith(t, names...)
	for _, name := range names {
		if _, err := root.Admit(name); err != nil {
			t.Errorf("Admit(%q): %v", name, err)
		}
	}
	if _, err := root.Admit("reading-the-error_log"); !errors.Is(err, docroot.ErrMissing) {
		t.Errorf("an article that is named like a log: %v, want no file and no exclusion", err)
	}
}

func TestHtaccessClosesAFolderOnlyIfItRefusesEveryStranger(t *testing.T) {
	for text, closes := range map[string]bool{
		"Deny from all":            true,
		"\uFEFFdeny  from ALL\r\n": true,
		"Order allow,deny":         true,
		"Order deny,allow\nDeny from all\nAllow from 127.0.0.1":                                                                    true,
		"<IfModule mod_authz_core.c>\n\tRequire all denied\n</IfModule>\n<IfModule !mod_authz_core.c>\nDeny from all\n</IfModule>": true,
		"AuthType Basic\nRequire valid-user":                                                                                       true,
		"Require ip 10.0.0.0/8":                                                                                                    true,
		"<Files *>\nRequire all denied\n</Files>":                                                                                  true,
		"<FilesMatch \".*\">\nDeny from all\n</FilesMatch>":                                                                        true,
		"RewriteEngine On\nRewriteRule .* - [F,L]":                                                                                 true,
		"RedirectMatch 403 ^.*$":                                                                                                   true,

		"":                    false,
		"# Deny from all":     false,
		"Options -Indexes":    false,
		"Require all granted": false,
		"Order allow,deny\nAllow from all\nDeny from 198.51.100.1":                      false,
		"<RequireAll>\nRequire all granted\nRequire not ip 198.51.100.1\n</RequireAll>": false,
		"<Files *.php>\nDeny from all\n</Files>":                                        false,
		"<LimitExcept GET POST>\nRequire all denied\n</LimitExcept>":                    false,
		"RewriteCond %{HTTP_USER_AGENT} bot\nRewriteRule .* - [F]":                      false,
		"RewriteRule ^index\\.php$ - [L]\nRewriteRule . /index.php [L]":                 false,
	} {
		root := rootWith(t, "private/deep/a.txt", "open.txt")
		testkit.Files{"private/.htaccess": text}.Write(t, root.Dir)
		if _, err := root.Admit("private/deep/a.txt"); docroot.IsExclusion(err) != closes {
			t.Errorf("%q: %v, want closed: %t", text, err, closes)
		}
		if _, err := root.Admit("open.txt"); err != nil {
			t.Errorf("%q closes the folder above it: %v", text, err)
		}
		root.Rules.Include = docroot.Globs{"/private"}
		if _, err := root.Admit("private/deep/a.txt"); err != nil {
			t.Errorf("%q with include: %v", text, err)
		}
	}
}
