<?php
// For DokuWiki's conf/local.protected.php: a sitemap that is always up to date.

// With a sitemap, DokuWiki may also announce it to search engines.
$conf['sitemap'] = 1;

// Otherwise a deleted page answers 200, and looks like an edited one.
$conf['send404'] = 1;

// DokuWiki caches its sitemap for a day, and builds it from the search index,
// which lacks a new page until a browser has shown it. A settings file cannot
// register for events, so this runs when DokuWiki loads its sitemap action.
spl_autoload_register(function (string $class): void {
    global $conf;
    if ($class !== 'dokuwiki\Action\Sitemap') {
        return;
    }

    // Enter the names of new pages. The sitemap still applies the ACL.
    $pages = [];
    search($pages, $conf['datadir'], 'search_allpages', ['skipacl' => true]);
    $indexer = idx_get_indexer();
    foreach (array_diff(array_column($pages, 'id'), $indexer->getPages()) as $id) {
        $indexer->getPID($id);
    }
    @unlink(dokuwiki\Sitemap\Mapper::getFilePath());

    // Its validators count whole seconds, so a 304 could hide a change.
    unset($_SERVER['HTTP_IF_NONE_MATCH'], $_SERVER['HTTP_IF_MODIFIED_SINCE']);
}, true, true);
