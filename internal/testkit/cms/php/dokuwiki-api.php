<?php
// Loads DokuWiki for call.php, and makes and changes its content.

define('DOKU_INC', __DIR__ . '/www/');
define('NOSESSION', true);
$_SERVER['REMOTE_ADDR'] = '127.0.0.1';
require DOKU_INC . 'inc/init.php';
$_SERVER['REMOTE_USER'] = 'clerk';

// Empty text deletes the page.
function save_revision(string $id, string $text): void
{
    // DokuWiki compares times in whole seconds, and would go on serving a page
    // that it had cached in the same second as the edit.
    time_sleep_until(time() + 1.02);
    saveWikiText($id, $text, 'Changed by the clerk');
}

// Returns the page as the Go type WikiPage has it.
function add_page(string $id, string $more = ''): array
{
    $title = ucfirst(noNS($id));
    $text = 'The clerk keeps these notes on ' . noNS($id) . '.';
    saveWikiText($id, "====== $title ======\n\n$text\n\n$more", 'Created by the clerk');
    return ['id' => $id, 'text' => $text];
}

function add_content(): array
{
    $upload = media_save(['name' => draw_image('town-map')], 'town-map.jpg', false, AUTH_UPLOAD, 'rename');
    if (is_array($upload)) {
        throw new RuntimeException($upload[0]);
    }

    $public = ['history', 'market', 'library', 'council:agenda', 'council:minutes', 'roads:bridges', 'roads:closures'];
    $links = implode('', array_map(fn ($id) => "  * [[:$id]]\n", $public));
    return [
        'public' => [add_page('start', "{{town-map.jpg?200}}\n\n$links"), ...array_map('add_page', $public)],
        'protected' => array_map('add_page', ['staff:salaries', 'staff:grievances']),
    ];
}
