<?php
// What the WordPress site begins with.

function add_content(): array
{
    flush_rewrite_rules(false);
    // The installer leaves widgets in a sidebar that this theme lacks. Otherwise
    // the first request for /wp-json/wp/v2/widgets would move them, on every page.
    retrieve_widgets();

    $posts = [...add_notices(), ...add_pages()];
    add_approved_comment($posts[0]['id'], 'Thank you for the notice.');
    set_primary_menu('About the town', $posts[20]['id']);

    $draft = add_illustrated_post('Sealed bids', 'The lowest bid is still confidential.', ['post_status' => 'draft']);
    $unpublished = [
        ...glob(wp_upload_dir()['path'] . '/sealed-bids-photo*'),
        export_personal_data('resident@example.org'),
        ...leave_stray_files(),
    ];
    return [
        'posts' => $posts,
        'draft' => $draft,
        'unpublished' => array_map(fn ($path) => substr($path, strlen(ABSPATH)), $unpublished),
    ];
}

function add_notices(): array
{
    $categories = [wp_create_category('Council'), wp_create_category('Roads')];
    $posts = [];
    foreach (range(1, 20) as $number) {
        // With two digits no slug begins with another, to which WordPress would redirect.
        $title = sprintf('Notice %02d', $number);
        $text = "$title was pinned to the board.";
        $fields = [
            'post_date' => sprintf('2024-%02d-%02d 09:00:00', 1 + intdiv($number, 7), $number),
            'post_category' => [$categories[$number % 2]],
            'tags_input' => $number % 5 === 0 ? ['budget'] : [],
        ];
        $add = $number % 4 === 0 ? 'add_illustrated_post' : 'add_text_post';
        $posts[] = $add($title, $text, $fields);
    }
    return $posts;
}

function add_pages(): array
{
    $pages = [add_illustrated_post('About', 'The town lies on a river.', ['post_type' => 'page'])];
    foreach (['Contact', 'Library', 'Market', 'Recycling'] as $title) {
        $pages[] = add_text_post($title, "$title has a page of its own.", ['post_type' => 'page']);
    }
    return $pages;
}

// Runs WordPress's own exporters, and returns the path of the ZIP file.
function export_personal_data(string $email): string
{
    $request = or_throw(wp_create_user_request($email, 'export_personal_data', [], 'confirmed'));
    // WordPress writes the file when the last exporter has reported.
    $position = 0;
    foreach (apply_filters('wp_privacy_personal_data_exporters', []) as $name => $exporter) {
        $position++;
        $page = call_user_func($exporter['callback'], $email, 1);
        wp_privacy_process_personal_data_export_page($page, $position, $email, 1, $request, false, $name);
    }
    return wp_privacy_exports_dir() . get_post_meta($request, '_export_file_name', true);
}

// Writes what backup plugins, editors and debugging leave behind, and returns the paths.
function leave_stray_files(): array
{
    global $wpdb;
    $users = json_encode($wpdb->get_results("SELECT * FROM $wpdb->users"));
    $files = [
        WP_CONTENT_DIR . '/updraft/backup_2026-01-01-0000_Town_0123456789ab-db.gz' => gzencode($users),
        ABSPATH . 'wp-config.php.txt' => file_get_contents(ABSPATH . 'wp-config.php'),
        WP_CONTENT_DIR . '/debug.log' => "[01-Jan-2026 00:00:00 UTC] A login failed for treasurer@example.org\n",
    ];
    foreach ($files as $path => $content) {
        wp_mkdir_p(dirname($path));
        file_put_contents($path, $content);
    }
    return array_keys($files);
}
