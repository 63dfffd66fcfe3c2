<?php
// Each page has a tracking pixel whose URL ends in the time, in seconds. This
// adds the microseconds.
class action_plugin_beacons extends DokuWiki_Action_Plugin
{
    public function register(Doku_Event_Handler $controller)
    {
        $controller->register_hook('TPL_METAHEADER_OUTPUT', 'AFTER', $this, 'filterPage');
    }

    public function filterPage()
    {
        $microseconds = (new DateTime())->format('u');
        ob_start(fn ($html) => preg_replace('/taskrunner\.php\?id=[^"]*/', '${0}' . $microseconds, $html));
    }
}
