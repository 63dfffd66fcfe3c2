<?php
define('DB_HOST', 'localhost:{socket}');
define('DB_NAME', 'wordpress');
define('DB_USER', 'town');
define('DB_PASSWORD', 'password-of-the-town-database');
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

// Without these, the first page view that needs a key stores one as an option.
foreach (['AUTH', 'SECURE_AUTH', 'LOGGED_IN', 'NONCE'] as $scheme) {
    define("{$scheme}_KEY", "the town's key for $scheme");
    define("{$scheme}_SALT", "the town's salt for $scheme");
}

define('WP_HOME', '{url}');
define('WP_SITEURL', '{url}');
define('WP_DEFAULT_THEME', 'twentytwentyone');

define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);

require_once ABSPATH . 'wp-settings.php';
