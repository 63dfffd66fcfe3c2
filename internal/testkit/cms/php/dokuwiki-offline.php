<?php
// No setting stops DokuWiki from telling search engines about a new sitemap.
class action_plugin_offline extends DokuWiki_Action_Plugin
{
    public function register(Doku_Event_Handler $controller)
    {
        $controller->register_hook('SITEMAP_PING', 'BEFORE', $this, 'cancel');
    }

    public function cancel(Doku_Event $event)
    {
        $event->preventDefault();
    }
}
