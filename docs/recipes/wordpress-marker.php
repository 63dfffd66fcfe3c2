<?php
/**
 * Plugin Name: Sheaf change marker
 * Description: Rewrites one file whenever the site's pages may have changed.
 *
 * Copy this file into wp-content/mu-plugins/, and name the marker in the
 * Caddyfile's change_marker.
 *
 * It cannot see files that are edited outside WordPress, or tables that a plugin
 * keeps for itself. After such a change, touch the marker, or have the plugin
 * call do_action('sheaf_site_changed').
 */

namespace Sheaf\ChangeMarker;

const MARKER = WP_CONTENT_DIR . '/uploads/.sheaf-marker';

// Options and metadata that page views, logins and open editors write. If a
// plugin counts visits in an option or in metadata, add its key here.
const IGNORED_KEYS = '/^(_transient_|_site_transient_|_oembed_|(cron|category_children|_edit_lock|session_tokens)$)/';

// Waits for the end of the request, when the whole change is in the database.
// A harvest that saw the marker change sooner could keep a page's old version.
function note_change(): void
{
    static $noted = false;
    if ($noted) {
        return;
    }
    $noted = true;
    register_shutdown_function(function () use (&$noted): void {
        $noted = false; // A later shutdown function may change more.
        write_marker();
    });
}

// Renaming works even if another user, such as WP-CLI's, wrote the last marker.
function write_marker(): void
{
    $temporary = MARKER . '.' . getmypid();
    wp_mkdir_p(dirname(MARKER));
    file_put_contents($temporary, microtime());
    rename($temporary, MARKER);
}

function note_key(string $key): void
{
    if (!preg_match(IGNORED_KEYS, $key)) {
        note_change();
    }
}

function note_option(string $name, $old, $new): void
{
    // The first page view with a theme caches the ID of its custom CSS.
    if (strpos($name, 'theme_mods_') === 0) {
        $cached = ['custom_css_post_id' => true];
        if (array_diff_key($old ?: [], $cached) === array_diff_key($new ?: [], $cached)) {
            return;
        }
    }
    note_key($name);
}

// Pages, media and menu items are posts too. A page view may cache an embed as one.
add_action('clean_post_cache', function ($id, $post): void {
    if (!in_array($post->post_type, ['oembed_cache', 'revision'], true)) {
        note_change();
    }
}, 10, 2);

// Widgets, menu locations, the theme and the active plugins are options.
add_action('added_option', fn ($name, $value) => note_option($name, null, $value), 10, 2);
add_action('updated_option', __NAMESPACE__ . '\note_option', 10, 3);
add_action('deleted_option', __NAMESPACE__ . '\note_key');

foreach (['post', 'comment', 'term', 'user'] as $sheaf_type) {
    foreach (['added', 'updated', 'deleted'] as $sheaf_verb) {
        add_action("{$sheaf_verb}_{$sheaf_type}_meta", fn ($meta_id, $object_id, $key) => note_key($key), 10, 3);
    }
}

foreach ([
    'wp_update_comment_count', // Follows each change to an approved comment, but not new spam.
    'created_term', 'edited_term', 'delete_term', 'set_object_terms', 'deleted_term_relationships',
    'user_register', 'profile_update', 'deleted_user',
    'upgrader_process_complete',
    'sheaf_site_changed',
] as $sheaf_action) {
    add_action($sheaf_action, __NAMESPACE__ . '\note_change');
}

if (!file_exists(MARKER)) {
    note_change();
}
