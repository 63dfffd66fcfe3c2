<?php
// Loads WordPress for call.php, and adds the changes that take more than one call.

if (CALLED_FUNCTION === 'install_site') {
    define('WP_INSTALLING', true);
}
$_SERVER['HTTP_HOST'] = 'example.org';
require __DIR__ . '/www/wp-load.php';
require_once ABSPATH . 'wp-admin/includes/admin.php';
require __DIR__ . '/wordpress-content.php';

const CLERK_ID = 1;

if (!wp_installing()) {
    wp_set_current_user(CLERK_ID);
}

function or_throw(mixed $result): mixed
{
    if (is_wp_error($result)) {
        throw new RuntimeException($result->get_error_message());
    }
    return $result;
}

function relative_url(string $url): string
{
    return substr($url, strlen(WP_HOME . '/'));
}

function install_site(): void
{
    require_once ABSPATH . 'wp-admin/includes/upgrade.php';
    wp_install('Example town', 'clerk', 'clerk@example.org', true, '', wp_generate_password());
    wp_update_user(['ID' => CLERK_ID, 'display_name' => 'The clerk']);
    update_option('permalink_structure', '/%year%/%monthnum%/%postname%/');

    // No pings, and no images from other hosts.
    update_option('default_pingback_flag', 0);
    update_option('ping_sites', '');
    update_option('show_avatars', 0);

    foreach (get_posts(['post_type' => ['post', 'page'], 'post_status' => 'any']) as $sample) {
        wp_delete_post($sample->ID, true);
    }
}

// Returns the post as the Go type Post has it. $fields are for wp_insert_post.
function add_text_post(string $title, string $text, array $fields = []): array
{
    $fields += ['post_title' => $title, 'post_content' => "<p>$text</p>", 'post_status' => 'publish'];
    $id = or_throw(wp_insert_post($fields, true));
    return ['id' => $id, 'path' => relative_url(get_permalink($id)), 'text' => $text, 'images' => []];
}

function add_illustrated_post(string $title, string $text, array $fields = []): array
{
    $post = add_text_post($title, $text, $fields);
    $file = draw_image(sanitize_title($title) . '-photo');
    $attachment = or_throw(media_handle_sideload(['name' => basename($file), 'tmp_name' => $file], $post['id']));
    $image = wp_get_attachment_image($attachment, 'medium_large');
    or_throw(wp_update_post(['ID' => $post['id'], 'post_content' => "<p>$text</p><figure>$image</figure>"], true));

    preg_match_all('~http://[^" ]+\.jpg~', $image, $urls);
    $post['images'] = array_map('relative_url', array_values(array_unique($urls[0])));
    return $post;
}

function add_approved_comment(int $post_id, string $text): void
{
    wp_insert_comment([
        'comment_post_ID' => $post_id,
        'comment_author' => 'A resident',
        'comment_author_email' => 'resident@example.org',
        'comment_content' => $text,
        'comment_approved' => 1,
    ]);
}

function set_primary_menu(string $label, int $post_id): void
{
    $menu = or_throw(wp_create_nav_menu($label));
    or_throw(wp_update_nav_menu_item($menu, 0, [
        'menu-item-title' => $label,
        'menu-item-type' => 'post_type',
        'menu-item-object' => get_post_type($post_id),
        'menu-item-object-id' => $post_id,
        'menu-item-status' => 'publish',
    ]));
    set_theme_mod('nav_menu_locations', ['primary' => $menu]);
}
