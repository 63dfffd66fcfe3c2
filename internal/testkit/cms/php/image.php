<?php
// Writes a JPEG whose pixels depend on its name, and returns its path. It is
// large enough for WordPress to make three smaller sizes.
function draw_image(string $name): string
{
    $colour = crc32($name) & 0xFFFFFF;
    $image = imagecreatetruecolor(800, 600);
    imagefilledrectangle($image, 0, 0, 799, 599, $colour);
    imagefilledellipse($image, 400, 300, 500, 300, $colour ^ 0xFFFFFF);
    imagestring($image, 5, 320, 290, $name, $colour);

    $path = sys_get_temp_dir() . "/$name.jpg";
    imagejpeg($image, $path);
    return $path;
}
